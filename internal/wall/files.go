package wall

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// settle is how long after its last write a clip is taken to be whole. One that grows is written to every second.
const settle = 3 * time.Second

const notRecent = "this is not one of the recent events"

// mediaTypes are all that is served as anything but bytes, so that no file can be taken for a page.
var mediaTypes = map[string]string{".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".mp4": "video/mp4", ".mkv": "video/x-matroska"}

// fileFacts is what is known of an event's file. Unless Status is 200, Why says why it cannot be had.
type fileFacts struct {
	Status    int
	Why, Type string
	Size      int64
	Written   time.Time
	Growing   bool
}

func (w *Wall) serveSnapshot(out http.ResponseWriter, r *http.Request) {
	w.serveFile(out, r, "snapshot")
}

func (w *Wall) serveClip(out http.ResponseWriter, r *http.Request) { w.serveFile(out, r, "clip") }

// serveFile answers with a file of a recent event. The client names the event, and never a path.
func (w *Wall) serveFile(out http.ResponseWriter, r *http.Request, what string) {
	var content io.ReaderAt
	event, known := w.recall(r.PathValue("id"))
	facts := fileFacts{Status: http.StatusNotFound, Why: notRecent}
	if known && w.peers != nil {
		content, facts = w.peers.openFile(r.Context(), event, what)
	} else if known {
		var file *os.File
		if file, facts = openFile(event, what); file != nil {
			defer file.Close()
			content = file
		}
	}
	if facts.Status != http.StatusOK {
		refuse(out, facts.Status, facts.Why)
		return
	}
	if facts.Growing {
		out.Header().Set("Frameloom-Growing", "true")
	}
	out.Header().Set("Content-Type", facts.Type)
	_ = w.send(out, func() error { // the viewer has gone
		http.ServeContent(patient{out, w.patience}, r, "", facts.Written, io.NewSectionReader(content, 0, facts.Size))
		return nil
	})
}

// recall finds a rule's event, which may be another worker's, or from before a restart.
func (w *Wall) recall(id string) (record, bool) {
	if event, known := w.journal.find(id); known {
		return event, true
	}
	defer w.history.follow()()
	return w.journal.find(id)
}

// openFile opens an event's snapshot or clip on this machine.
func openFile(event record, what string) (*os.File, fileFacts) {
	path := event.kept.Snapshot
	if what == "clip" {
		path = event.kept.Clip
	}
	if path == "" {
		return nil, fileFacts{Status: http.StatusNotFound, Why: "this event has no " + what}
	}
	file, err := os.Open(path)
	var info fs.FileInfo
	if err == nil {
		if info, err = file.Stat(); err != nil {
			file.Close()
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fileFacts{Status: http.StatusGone, Why: "the " + what + " has been deleted, as the oldest are when their quota is full"}
	case err != nil:
		return nil, fileFacts{Status: http.StatusInternalServerError, Why: "the " + what + " cannot be read: " + errors.Unwrap(err).Error()}
	}
	return file, fileFacts{
		Status: http.StatusOK, Type: cmp.Or(mediaTypes[strings.ToLower(filepath.Ext(path))], "application/octet-stream"),
		Size: info.Size(), Written: info.ModTime(), Growing: what == "clip" && time.Since(info.ModTime()) < settle,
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
