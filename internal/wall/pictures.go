package wall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	// longestPoll is how long a request waits for a picture. It is less than linger.
	longestPoll = 2 * time.Second
	// MaxSources is the most cameras that one request for pictures may name.
	MaxSources = 256
)

// servePictures answers /api/wall?source=A&source=B&large=B&after=ID as soon as there is a picture after that id. The
// answer is a form: the field "after" for the next request, and for each camera the fields "boxes" and "rules" and a file "picture".
func (w *Wall) servePictures(out http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	names := slices.Compact(slices.Sorted(slices.Values(query["source"])))
	if len(names) == 0 || len(names) > MaxSources {
		refuse(out, http.StatusBadRequest, fmt.Sprintf("name from 1 to %d cameras, as in ?source=door&source=yard", MaxSources))
		return
	}
	after, ok := idOf(out, "after", query.Get("after"))
	if !ok {
		return
	}
	w.peers.fetchPictures(names)
	if fresh, last := w.awaitPictures(r.Context(), names, query.Get("large"), after); len(fresh) > 0 {
		_ = w.send(out, func() error { return writePictures(out, fresh, last) }) // the viewer has gone
	} else {
		out.WriteHeader(http.StatusNoContent)
	}
}

// awaitPictures returns those that came after an id, as soon as there are any or the time is up, and the id to ask with next.
func (w *Wall) awaitPictures(ctx context.Context, names []string, large string, after int64) ([]*picture, int64) {
	for timeout := time.After(longestPoll); ; {
		fresh, last, more := w.feeds.look(names, large, after, time.Now())
		if len(fresh) > 0 {
			return fresh, last
		}
		select {
		case <-more:
			continue
		case <-timeout:
		case <-w.closed:
		case <-ctx.Done():
		}
		return nil, after
	}
}

// idOf reads an id, which is 0 if there is none, or refuses the request.
func idOf(out http.ResponseWriter, what, text string) (int64, bool) {
	if text == "" {
		return 0, true
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		refuse(out, http.StatusBadRequest, what+" must be a number that an earlier answer gave")
	}
	return id, err == nil
}

func writePictures(out http.ResponseWriter, pictures []*picture, last int64) error {
	form := multipart.NewWriter(out)
	out.Header().Set("Content-Type", form.FormDataContentType())
	if err := form.WriteField("after", strconv.FormatInt(last, 10)); err != nil {
		return err
	}
	for _, p := range pictures {
		if err := errors.Join(writeJSON(form, "boxes", p.boxes), writeJSON(form, "rules", p.rules)); err != nil {
			return err
		}
		part, err := form.CreateFormFile("picture", "picture.jpg")
		if err == nil {
			_, err = part.Write(p.jpeg)
		}
		if err != nil {
			return err
		}
	}
	return form.Close()
}

func writeJSON(form *multipart.Writer, name string, value any) error {
	part, err := form.CreateFormField(name)
	if err != nil {
		return err
	}
	return json.NewEncoder(part).Encode(value)
}
