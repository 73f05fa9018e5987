package camera

import (
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
)

// furthestBehind is how many segments may wait before all but the newest are skipped.
const furthestBehind = 3

// hls reads a playlist's segments as one stream of bytes, a live one's from its newest.
type hls struct {
	web    *web
	url    *url.URL // of the playlist of segments
	list   *playlist
	loaded time.Time

	started bool
	last    segment
	queue   []part
	body    io.ReadCloser
}

func (c *connection) openHLS(w *web, from *url.URL, content io.Reader) (_ *hls, err error) {
	h := &hls{web: w, url: from, loaded: time.Now()}
	if h.list, err = readPlaylist(from, content); err != nil {
		return nil, err
	}
	if h.list.variant != "" {
		if h.url, err = from.Parse(h.list.variant); err != nil {
			return nil, errPlaylist
		}
		if err := h.reload(); err != nil {
			return nil, err
		}
	}
	if h.list.ended {
		c.pacer = filePacer()
	}
	// Nothing comes while the server makes the next segment.
	c.patience += h.list.target * 3 / 2
	c.watchdog.Reset(c.patience)
	return h, nil
}

func (h *hls) reload() error {
	response, err := h.web.get(h.url, "")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	h.loaded = time.Now()
	if h.list, err = readPlaylist(response.Request.URL, response.Body); err == nil && h.list.variant != "" {
		return errPlaylist
	}
	return err
}

func (h *hls) Read(p []byte) (int, error) {
	if h.body == nil {
		if err := h.fetch(); err != nil {
			return 0, err
		}
	}
	n, err := h.body.Read(p)
	if errors.Is(err, io.EOF) {
		h.close()
		err = nil
	}
	return n, err
}

func (h *hls) fetch() error {
	if len(h.queue) == 0 {
		next, err := h.next()
		if err != nil {
			return err
		}
		switch {
		case !h.started && next.header.name != "":
			h.queue = append(h.queue, next.header)
		case h.started && !sameFile(next.header, h.last.header):
			return failure("the stream changed its format")
		}
		h.queue, h.last, h.started = append(h.queue, next.part), next, true
	}
	u, err := h.list.url.Parse(h.queue[0].name)
	if err != nil {
		return errPlaylist
	}
	response, err := h.web.get(u, h.queue[0].span)
	if err == nil {
		h.body, h.queue = response.Body, h.queue[1:]
	}
	return err
}

// sameFile ignores queries, where servers put tokens that change.
func sameFile(a, b part) bool {
	first, _, _ := strings.Cut(a.name, "?")
	second, _, _ := strings.Cut(b.name, "?")
	return first == second && a.span == b.span
}

// next waits for the segment that is to be read next.
func (h *hls) next() (segment, error) {
	for {
		all := h.list.segments
		fresh := all
		if h.started {
			fresh = slices.DeleteFunc(slices.Clone(all), func(s segment) bool { return s.sequence <= h.last.sequence })
		}
		switch {
		case len(fresh) > 0 && !h.list.ended && (!h.started || len(fresh) > furthestBehind):
			return fresh[len(fresh)-1], nil
		case len(fresh) > 0:
			return fresh[0], nil
		case h.list.ended:
			return segment{}, io.EOF
		case len(all) > 0 && all[len(all)-1].sequence < h.last.sequence-1: // a cache may be one behind
			return segment{}, failure("the stream started again")
		}
		if err := sleep(h.web.ctx, min(h.list.target/4, time.Second)-time.Since(h.loaded)); err != nil {
			return segment{}, err
		}
		if err := h.reload(); err != nil {
			return segment{}, err
		}
	}
}

func (h *hls) close() {
	if h.body != nil {
		h.body.Close()
		h.body = nil
	}
}
