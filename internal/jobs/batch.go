package jobs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/patherr"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/stream"
)

// MaxFiles is the most files in a batch.
const MaxFiles = 100_000

// Batch is some files, a recipe, and the folder for their results. The same three, on the same machine,
// make the same jobs, which is how a second run takes up what the first left.
type Batch struct {
	Recipe  Recipe
	Sources []string
	Output  string
	// Overwrite is as a sink's. Retry gives files that were set aside new tries.
	Overwrite, Retry bool
	// Log is told of each file that fails.
	Log *slog.Logger

	*queue
	id     string
	folder *sink.Folder
	files  []*file
	byKey  map[string]*file

	mu      sync.Mutex
	counts  Progress
	running map[*file]Running
	warned  map[string]bool
}

type file struct {
	stream *stream.Stream
	job    job
	// over says that nothing more is wanted of the fleet.
	over bool
}

// Open finds the files, and locks the folder. Call Close whatever it returns.
func (b *Batch) Open(ctx context.Context) (err error) {
	node := &flowunit.Node{Name: "submit", Files: new(flowunit.Files), Log: b.Log, Closing: ctx}
	if b.Recipe.ending == endings["video_file"] {
		node.Files.WritesInto(b.Output)
	}
	var paths []flowunit.Path
	for _, source := range b.Sources {
		paths = append(paths, flowunit.Path(source))
	}
	streams, unreadable := video.List(node, paths)
	if len(streams) > MaxFiles {
		return flowunit.Invalid(fmt.Errorf("there are %d files, and a batch may have %d", len(streams), MaxFiles))
	}
	output, err := filepath.Abs(b.Output)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	host, _ := os.Hostname() // without one, the folder must do
	b.id = short(host, output, b.Recipe.Digest)
	if b.folder, err = sink.OpenFolder(node, b.Output, b.Recipe.ending, b.Overwrite, b.Recipe.Digest, streams); err != nil {
		return err
	}
	b.byKey, b.running, b.warned, b.counts.Files = map[string]*file{}, map[*file]Running{}, map[string]bool{}, len(streams)
	for _, st := range streams {
		f, err := b.fileOf(st)
		if wrong := unreadable[st]; wrong != nil {
			err = wrong
		}
		if err != nil {
			b.counts.Failed++
			b.Log.Error(fmt.Sprintf("%s: %v", st.Name, patherr.Cause(err)))
			continue
		}
		if f.over = b.folder.Has(st); f.over {
			b.counts.Earlier++
		}
		b.files, b.byKey[f.job.Key] = append(b.files, f), f
	}
	return nil
}

func short(facts ...any) string { return state.Key(fmt.Sprintf("%#v", facts))[:32] }

func (b *Batch) fileOf(st *stream.Stream) (*file, error) {
	path, noPath := filepath.Abs(st.Name)
	info, err := os.Stat(st.Name)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file, so no worker can read it")
	}
	key := b.id + "." + short(path, st.Name, info.Size(), info.ModTime().UnixNano())
	return &file{stream: st, job: job{Version: version, Key: key, Path: []byte(path), Name: []byte(st.Name), Size: info.Size(), Recipe: b.Recipe}}, noPath
}

// Close unlocks the folder.
func (b *Batch) Close() error {
	if b.folder == nil {
		return nil
	}
	return b.folder.Close()
}

// each calls do for several files at a time, since each call waits for the servers.
func (b *Batch) each(ctx context.Context, do func(context.Context, *file) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for _, f := range b.files {
		if inner.Err() == nil && !f.over {
			group.Go(func() error { return do(inner, f) })
		}
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

var errOffered = errors.New("the job has a record")

// offer puts a file in the queue, unless it is there or has been through it.
func (b *Batch) offer(ctx context.Context, f *file) error {
	r, err := b.edit(ctx, f.job.Key, func(r *record) error {
		if r.Version > 0 && (r.Stage != aside || !b.Retry || r.Ticket == f.job.Ticket) {
			return errOffered
		}
		*r = record{Ticket: rand.Text(), Stage: waiting}
		return nil
	})
	if err != nil && !errors.Is(err, errOffered) {
		return err
	}
	if f.job.Ticket = r.Ticket; r.over() {
		return nil
	}
	message, err := json.Marshal(f.job)
	if err != nil {
		return err
	}
	return state.Persist(ctx, func(ctx context.Context) error {
		_, err := b.js.Publish(ctx, queueSubject+short(r.Ticket), message)
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && strings.Contains(refusal.Description, "maximum messages per subject") {
			return nil // its code is that of any failure to store
		}
		return err
	})
}

// forget removes a job's record and its result. A worker that has the job, or gets it, then drops it.
func (b *Batch) forget(ctx context.Context, key string, r record) error {
	err := state.Persist(ctx, func(ctx context.Context) error { return b.records.Delete(ctx, key) })
	if err == nil && r.HasResult {
		err = b.discard(ctx, r.Holder)
	}
	return err
}

// Cancel takes back what earlier runs have left in the queue, and returns how many jobs that was.
func (b *Batch) Cancel(ctx context.Context, store *state.Store) (count int, err error) {
	if b.queue, err = openQueue(ctx, store); err != nil {
		return 0, err
	}
	err = b.each(ctx, func(ctx context.Context, f *file) error {
		r, revision, err := b.read(ctx, f.job.Key)
		if revision == 0 {
			return err
		}
		b.mu.Lock()
		count++
		b.mu.Unlock()
		return b.forget(ctx, f.job.Key, r)
	})
	return count, err
}
