package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
)

// Progress counts a batch's files. Earlier are those that were done before this run.
type Progress struct {
	Files, Earlier, Done, Failed, Aside int
	Running                             []Running
}

// Running is a file that a worker is at. Share is from 0 to 1.
type Running struct {
	Name, Worker string
	Share        float64
}

// Left counts the files that are waiting or running.
func (p Progress) Left() int { return p.Files - p.Earlier - p.Done - p.Failed - p.Aside }

// Progress may be called while the batch runs.
func (b *Batch) Progress() Progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.counts
	p.Running = slices.SortedFunc(maps.Values(b.running), func(a, b Running) int { return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Name, b.Name)) })
	return p
}

// fatal is an error that trying again would not mend.
type fatal struct{ error }

var errMissing = errors.New("some jobs have no record")

// Run queues the files, and writes their results as they come, until all are over. If it is interrupted, the workers go on.
func (b *Batch) Run(ctx context.Context, store *state.Store) (err error) {
	if b.queue, err = openQueue(ctx, store); err != nil {
		return err
	}
	if err := b.each(ctx, b.offer); err != nil {
		return fmt.Errorf("cannot queue the files: %w", err)
	}
	for offered := time.Now(); ; {
		err := b.collect(ctx)
		if err == nil && b.Progress().Left() == 0 {
			return nil
		}
		if errors.Is(err, errMissing) || err == nil && time.Since(offered) > time.Hour { // a message may expire before its record
			offered, err = time.Now(), b.each(ctx, b.offer)
		}
		if final, ok := errors.AsType[fatal](err); ok || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), final.error)
		}
		if err != nil {
			b.Log.Warn("cannot fetch results; trying again", "cause", err)
			fleet.Pause(ctx, time.Second)
			_, _ = openQueue(ctx, store) // the servers may have lost it; if this fails, so does the next try
		}
	}
}

// collect follows the batch's records until no file is left, or until they fall silent: a watch may be lost with its server.
func (b *Batch) collect(outer context.Context) error {
	group, ctx := errgroup.WithContext(outer)
	group.SetLimit(8)
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(ackWait/2, cancel)
	defer silence.Stop()
	watcher, err := b.records.Watch(watching, b.id+".*", jetstream.IgnoreDeletes())
	if err != nil {
		return err
	}
	defer func() {
		go func() { // its sender must not be left waiting
			for range watcher.Updates() {
			}
		}()
	}()
	wanted, seen, taken := b.Progress().Left(), map[*file]bool{}, map[*file]bool{}
	for current := false; !current || len(taken) < wanted; silence.Reset(ackWait / 2) {
		var entry jetstream.KeyValueEntry
		open := false
		select {
		case entry, open = <-watcher.Updates():
		case <-watching.Done():
		}
		if !open {
			break
		} else if entry == nil {
			if current = true; len(seen) < wanted {
				return cmp.Or(group.Wait(), errMissing)
			}
			continue
		}
		f, r := b.byKey[entry.Key()], record{}
		if f == nil || taken[f] {
			continue
		}
		if err := decode(entry.Value(), &r); err != nil {
			return errors.Join(group.Wait(), fatal{err})
		}
		switch {
		case f.over && r.Stage != aside: // a run was stopped between writing the result and clearing it away
			group.Go(func() error { return b.forget(ctx, f.job.Key, r) })
		case f.over || r.Ticket != f.job.Ticket:
		case r.over():
			seen[f], taken[f] = true, true
			group.Go(func() error { return b.finish(ctx, f, r) })
		default:
			seen[f] = true
			b.mu.Lock()
			if delete(b.running, f); r.Stage == running {
				b.running[f] = Running{f.stream.Name, r.Worker, r.Share}
			}
			b.mu.Unlock()
		}
	}
	return cmp.Or(group.Wait(), outer.Err())
}

// finish writes a file's result, or tells why there is none. Only the record of one that is set aside stays, so that it crashes no more.
func (b *Batch) finish(ctx context.Context, f *file, r record) error {
	if r.HasResult {
		err := b.fetch(ctx, f, r)
		// The replica that answers may be behind.
		for wait := 20 * time.Millisecond; lost(err) && wait < ackWait; wait *= 2 {
			if !fleet.Pause(ctx, wait) {
				return ctx.Err()
			}
			err = b.fetch(ctx, f, r)
		}
		if lost(err) {
			r.Causes = []string{"its result has expired in NATS, or is damaged; submit it again"}
		} else if err != nil {
			return err
		}
	}
	b.mu.Lock()
	f.over = true
	delete(b.running, f)
	for _, text := range r.Warnings {
		if !b.warned[text] { // most are about the model, and come from every worker
			b.warned[text] = true
			b.Log.Warn(text, "worker", r.Worker)
		}
	}
	for _, cause := range r.Causes {
		b.Log.Error(fmt.Sprintf("%s: %s", f.stream.Name, cause), "worker", r.Worker)
	}
	switch {
	case r.Stage == aside:
		b.counts.Aside++
		b.Log.Error(fmt.Sprintf("%s: set aside after %d crashes (%s); --retry tries it again", f.stream.Name, len(r.Crashes), strings.Join(r.Crashes, "; ")))
	case r.Causes != nil:
		b.counts.Failed++
	default:
		b.counts.Done++
		b.Log.Debug("done", "source", f.stream.Name, "worker", r.Worker, "crashes", len(r.Crashes))
	}
	b.mu.Unlock()
	if r.Stage == aside {
		return nil
	}
	return b.forget(ctx, f.job.Key, r)
}

func lost(err error) bool {
	return errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch)
}

func (b *Batch) fetch(ctx context.Context, f *file, r record) error {
	ctx, cancel := carrying(ctx, r.Size)
	defer cancel()
	result, err := b.results.Get(ctx, r.Holder)
	if err != nil {
		return err
	}
	defer result.Close()
	from := &noting{Reader: result}
	if err := b.folder.Write(f.stream, from, r.Truncated); from.err == nil && err != nil {
		return fatal{err}
	}
	return from.err
}

// noting tells an error of reading from one of writing.
type noting struct {
	io.Reader
	err error
}

func (n *noting) Read(into []byte) (int, error) {
	count, err := n.Reader.Read(into)
	if err != io.EOF {
		n.err = err
	}
	return count, err
}
