package wall

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// settle is how long after its last write a clip is taken to be whole. One that grows is written to every second.
const settle = 3 * time.Second

// mediaTypes are all that is served as anything but bytes, so that no file can be taken for a page.
var mediaTypes = map[string]string{".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".mp4": "video/mp4", ".mkv": "video/x-matroska"}

func (w *Wall) serveSnapshot(out http.ResponseWriter, r *http.Request) {
	w.serveFile(out, r, "snapshot", func(k kept) string { return k.Snapshot })
}

func (w *Wall) serveClip(out http.ResponseWriter, r *http.Request) {
	w.serveFile(out, r, "clip", func(k kept) string { return k.Clip })
}

// serveFile answers with a file of a recent event. The client names the event, and never a path.
func (w *Wall) serveFile(out http.ResponseWriter, r *http.Request, what string, pathOf func(kept) string) {
	event, known := w.journal.find(r.PathValue("id"))
	path := pathOf(event.kept)
	if !known {
		refuse(out, http.StatusNotFound, "this is not one of the recent events")
		return
	} else if path == "" {
		refuse(out, http.StatusNotFound, "this event has no "+what)
		return
	}
	file, err := os.Open(path)
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		refuse(out, http.StatusGone, "the "+what+" has been deleted, as the oldest are when their quota is full")
	case err != nil:
		refuse(out, http.StatusInternalServerError, "the "+what+" cannot be read: "+errors.Unwrap(err).Error())
	default:
		if what == "clip" && time.Since(info.ModTime()) < settle {
			out.Header().Set("Frameloom-Growing", "true")
		}
		out.Header().Set("Content-Type", cmp.Or(mediaTypes[strings.ToLower(filepath.Ext(path))], "application/octet-stream"))
		_ = w.send(out, func() error { // the viewer has gone
			http.ServeContent(patient{out, w.patience}, r, "", info.ModTime(), file)
			return nil
		})
	}
}

// patient gives a viewer time for each write, since a whole clip may take long.
type patient struct {
	http.ResponseWriter
	patience time.Duration
}

func (p patient) Write(b []byte) (int, error) {
	_ = http.NewResponseController(p.ResponseWriter).SetWriteDeadline(time.Now().Add(p.patience)) // not every writer has one
	return p.ResponseWriter.Write(b)
}
