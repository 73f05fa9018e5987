package wall

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/frameloom/frameloom/internal/fleet"
)

// partSize is the bytes of a file that are fetched from another worker at a time.
const partSize = 256 << 10

type partWanted struct {
	Event, What string
	// From is where the part begins. Without a Length, only the facts are sent.
	From, Length int64
}

type partSent struct {
	fileFacts
	Bytes []byte
}

// openFile finds an event's file on a worker of the name that made it or, since they may share a folder, on this one.
func (p *peers) openFile(ctx context.Context, event record, what string) (io.ReaderAt, fileFacts) {
	facts := fileFacts{Status: http.StatusServiceUnavailable, Why: "the " + what + " is on the worker " + event.Worker + ", which does not answer"}
	makers := slices.DeleteFunc(slices.Clone(p.view().Workers), func(w fleet.Worker) bool { return w.Name != event.Worker || w.ID == p.member.ID })
	for _, w := range append(makers, fleet.Worker{ID: p.member.ID, Name: p.name}) {
		file := &farFile{ctx: ctx, ask: p.askFile, worker: w.ID, wanted: partWanted{Event: event.kept.ID, What: what}}
		sent, err := file.fetch()
		if err == nil && sent.Status == http.StatusOK {
			return file, sent.fileFacts
		} else if err == nil && w.Name == event.Worker {
			facts = sent.fileFacts
		}
	}
	return nil, facts
}

// sendPart goes by this worker's own record of the event, so that a question names no path.
func (p *peers) sendPart(_ context.Context, wanted partWanted) partSent {
	event, known := p.recall(wanted.Event)
	if !known {
		return partSent{fileFacts: fileFacts{Status: http.StatusNotFound, Why: notRecent}}
	}
	file, facts := openFile(event, wanted.What)
	if file == nil {
		return partSent{fileFacts: facts}
	}
	defer file.Close()
	part := make([]byte, max(0, min(wanted.Length, partSize, facts.Size)))
	n, _ := file.ReadAt(part, wanted.From) // the asker notices a part that is missing
	return partSent{facts, part[:n]}
}

// farFile is a file on a worker, for one reader.
type farFile struct {
	ctx    context.Context
	ask    fleet.Call[partWanted, partSent]
	worker string
	wanted partWanted
	part   []byte
}

func (f *farFile) fetch() (partSent, error) {
	ctx, cancel := context.WithTimeout(f.ctx, askFor)
	defer cancel()
	return f.ask(ctx, f.worker, f.wanted)
}

func (f *farFile) ReadAt(b []byte, at int64) (n int, err error) {
	for n < len(b) {
		if at < f.wanted.From || at >= f.wanted.From+int64(len(f.part)) {
			f.wanted.From, f.wanted.Length = at, partSize
			sent, err := f.fetch()
			if f.part = sent.Bytes; len(f.part) == 0 {
				return n, errors.Join(io.ErrUnexpectedEOF, err)
			}
		}
		copied := copy(b[n:], f.part[at-f.wanted.From:])
		n, at = n+copied, at+int64(copied)
	}
	return n, nil
}
