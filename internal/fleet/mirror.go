package fleet

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// mirror is a copy of a bucket, which a watch keeps current. It never goes back in time.
type mirror[T any] struct {
	bucket  jetstream.KeyValue
	decode  func([]byte) (T, error)
	stalled chan struct{}

	mu       sync.Mutex
	values   map[string]stored[T]
	revision uint64
	loaded   bool
	grew     chan struct{}
}

type stored[T any] struct {
	value    T
	revision uint64
	at       time.Time
}

// follow mirrors a bucket for the rest of a term.
func follow[T any](t *term, bucket jetstream.KeyValue, decode func([]byte) (T, error)) *mirror[T] {
	m := &mirror[T]{bucket: bucket, decode: decode, stalled: make(chan struct{}, 1), values: map[string]stored[T]{}, grew: make(chan struct{})}
	t.tasks.Go(func() {
		for {
			if m.watch(t); t.js.Conn().IsClosed() {
				t.end(errRestarted)
			}
			if !Pause(t.ctx, beat/4) {
				return
			}
		}
	})
	if !t.alone {
		t.tasks.Go(func() { m.verify(t) })
	}
	return m
}

// verify compares the mirror with its bucket now and then. A watch whose server has gone is silent, like one with no news,
// and a worker that writes nothing would not learn that a camera has changed, or that another's are free.
func (m *mirror[T]) verify(t *term) {
	for Pause(t.ctx, verifyEvery) {
		ctx, cancel := context.WithTimeout(t.ctx, beat)
		stream, err := t.js.Stream(ctx, "KV_"+m.bucket.Bucket()) // the bucket's Status would race with its other methods
		if cancel(); err == nil {
			m.reach(t.ctx, stream.CachedInfo().State.LastSeq)
		}
	}
}

// watch carries on from the mirror's revision, until the watch fails or stalls.
func (m *mirror[T]) watch(t *term) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	opening := time.AfterFunc(answer, cancel)
	watcher, err := m.bucket.WatchAll(ctx, jetstream.ResumeFromRevision(m.revision+1))
	if opening.Stop(); err != nil {
		return
	}
	t.tasks.Go(func() {
		select {
		case <-m.stalled:
		case <-ctx.Done():
		}
		cancel()
	})
	for entry := range watcher.Updates() {
		if err := m.apply(entry); err != nil {
			t.config.Log.Error("a record of the fleet is passed over", "cause", err.Error())
		}
		nudge(t.wake)
	}
}

// apply takes an entry, or the nil that follows those that were there at the start.
func (m *mirror[T]) apply(entry jetstream.KeyValueEntry) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.grew)
	if m.grew = make(chan struct{}); entry == nil {
		m.loaded = true
		return nil
	}
	if m.revision = entry.Revision(); entry.Operation() != jetstream.KeyValuePut {
		delete(m.values, entry.Key())
		return nil
	}
	value, err := m.decode(entry.Value())
	if err == nil {
		m.values[entry.Key()] = stored[T]{value, m.revision, entry.Created()}
	}
	return err
}

func (m *mirror[T]) snapshot() (map[string]stored[T], uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values), m.revision
}

// reach waits a little for a revision that exists. If it does not come, the watch is begun
// again: it was on a server that has gone, which the library would take over 10 s to notice.
func (m *mirror[T]) reach(ctx context.Context, revision uint64) bool {
	for late := time.After(answer); ; {
		m.mu.Lock()
		reached, grew := m.loaded && m.revision >= revision, m.grew
		m.mu.Unlock()
		if reached {
			return true
		}
		select {
		case <-grew:
			late = time.After(answer)
		case <-late:
			nudge(m.stalled)
			return false
		case <-ctx.Done():
			return false
		}
	}
}
