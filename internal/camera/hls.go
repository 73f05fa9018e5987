package camera

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// furthestBehind is how many segments may wait before all but the newest are skipped.
	furthestBehind = 3
	maxHeader      = 1 << 20 // bytes
)

// hls reads a playlist's segments, a live one's from its newest. MPEG-TS segments make one endless file. An MP4 segment
// makes one with the header, because FFmpeg would keep an index of every frame of an endless one.
type hls struct {
	web    *web
	url    *url.URL // of the playlist of segments
	list   *playlist
	loaded time.Time

	started bool
	last    *segment
	header  []byte
	body    io.ReadCloser
}

func (c *connection) openHLS(w *web, from *url.URL, content io.Reader) (_ source, err error) {
	h := &hls{web: w, url: from, loaded: time.Now(), last: c.played}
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
	c.onClose(h.close)
	return c.newChain(h.nextFile), nil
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

func (h *hls) nextFile() (io.Reader, error) {
	err := h.fetch()
	return io.MultiReader(bytes.NewReader(h.header), h), err
}

func (h *hls) Read(p []byte) (int, error) {
	if h.body == nil {
		if err := h.fetch(); err != nil {
			return 0, err
		}
	}
	n, err := h.body.Read(p)
	if errors.Is(err, io.EOF) && h.header == nil {
		h.close()
		err = nil
	}
	return n, err
}

// fetch requests the next segment.
func (h *hls) fetch() error {
	h.close()
	next, err := h.next()
	switch {
	case err != nil:
	case h.started && !sameFile(next.header, h.last.header):
		err = failure("the stream changed its format")
	case !h.started && next.header.name != "":
		if err = h.request(next.header); err == nil {
			h.header, err = io.ReadAll(io.LimitReader(h.body, maxHeader))
			h.close()
		}
	}
	if err != nil {
		return err
	}
	*h.last, h.started = next, true
	return h.request(next.part)
}

func (h *hls) request(p part) error {
	u, err := h.list.url.Parse(p.name)
	if err != nil {
		return errPlaylist
	}
	response, err := h.web.get(u, p.span)
	if err == nil {
		h.body = response.Body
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
		// A playlist that stopped before the last connection timed out is not played again as if it were live.
		stale := !h.list.ended && slices.ContainsFunc(all, func(s segment) bool { return s.sequence == h.last.sequence && sameFile(s.part, h.last.part) })
		if h.started || stale {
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
