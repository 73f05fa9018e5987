package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/state"
)

const (
	controlBucket, pulseBucket          = "frameloom-fleet", "frameloom-pulses"
	workerPrefix, leasePrefix, graphKey = "worker.", "lease.", "graph"
	// removalsKept is how long a watch that has fallen behind can still learn that a key was removed.
	removalsKept = 10 * time.Minute
	// gather is how long changes are collected after a step, so that a burst of them is one step more.
	gather = 25 * time.Millisecond
	// verifyEvery is how often each watch is checked against its bucket.
	verifyEvery = 3 * time.Second
)

var errRestarted = errors.New("the store has restarted its server")

// record is a value of the control bucket: a worker, a lease or the graph.
type record struct {
	// Pulse is the key of the worker's own, or of that of the lease's holder.
	Pulse  string  `json:"pulse,omitempty"`
	Worker *Worker `json:"worker,omitempty"`
	Fresh  bool    `json:"fresh,omitempty"`
	Graph  *Graph  `json:"graph,omitempty"`
}

type namedCamera struct {
	name string
	state.Camera
}

// term is the life of one pulse. Leases end with it.
type term struct {
	*Member
	pulse string
	ctx   context.Context
	end   context.CancelCauseFunc
	tasks sync.WaitGroup

	js      jetstream.JetStream
	pulses  jetstream.KeyValue
	control *mirror[record]
	cameras *mirror[namedCamera]
	// written is a revision of the control bucket that the next step must see.
	written uint64
}

// run begins a new term whenever one ends.
func (m *Member) run() {
	for again, wait := false, beat/4; ; again = true {
		t := &term{Member: m, pulse: rand.Text()}
		t.ctx, t.end = context.WithCancelCause(m.life)
		t.end(t.serve(again))
		cause := context.Cause(t.ctx)
		// A lone service has nobody to give way to, and keeps its cameras through a restart of its server.
		_, cutOff := m.View()
		if !m.alone && cutOff == nil && m.life.Err() == nil {
			m.config.Run(nil)
			m.publish(func() { m.view = nil })
			m.config.Log.Error("this worker has given up its cameras, and is joining the fleet again", "cause", cause.Error())
		}
		if wait = min(2*wait, 2*beat); m.current() != nil {
			wait = beat / 4
		}
		m.publish(func() {
			if m.term = nil; m.life.Err() == nil {
				m.failure = cause
			}
		})
		t.leave()
		if t.tasks.Wait(); !Pause(m.life, wait) {
			return
		}
	}
}

func (t *term) serve(again bool) error {
	if err := t.open(); err != nil {
		return err
	}
	if !t.alone {
		if err := t.beginPulse(); err != nil {
			return err
		}
		t.tasks.Go(func() { t.watchNeighbours(again) })
	}
	for !t.cameras.reach(t.ctx, 0) || !t.control.reach(t.ctx, 0) {
		if t.ctx.Err() != nil {
			return t.ctx.Err()
		}
	}
	t.publish(func() { t.term = t })
	for {
		var retry <-chan time.Time
		if err := t.step(); err != nil {
			t.config.Log.Debug("a step of the fleet will be tried again", "cause", err.Error())
			retry = time.After(beat / 2)
		}
		if !t.alone {
			Pause(t.ctx, gather)
		}
		select {
		case <-t.wake:
		case <-retry:
		case <-t.ctx.Done():
			return t.ctx.Err()
		}
	}
}

func (t *term) open() error {
	ctx, cancel := context.WithTimeout(t.ctx, 2*answer)
	defer cancel()
	store := t.config.Store
	cameras, err := store.CameraBucket(ctx)
	if err != nil {
		return err
	}
	js, err := store.JetStream()
	if err != nil {
		return err
	}
	control, err := store.Bucket(ctx, jetstream.KeyValueConfig{Bucket: controlBucket, Storage: t.storage(), LimitMarkerTTL: removalsKept})
	if err != nil {
		return err
	}
	if t.pulses, err = store.Bucket(ctx, jetstream.KeyValueConfig{Bucket: pulseBucket, Storage: t.storage(), TTL: pulseLife}); err != nil {
		return err
	}
	t.js = js
	t.control = follow(t, control, func(value []byte) (r record, err error) {
		if json.Unmarshal(value, &r) != nil { // its error might quote the graph
			err = errors.New("it is not in Frameloom's format")
		}
		return r, err
	})
	t.cameras = follow(t, cameras, func(value []byte) (c namedCamera, err error) {
		c.name, c.Camera, err = state.Decode(value)
		return c, err
	})
	return nil
}

// leave frees the term's leases at once. If it fails, they expire.
func (t *term) leave() {
	if t.control == nil || t.alone {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), beat)
	defer cancel()
	if t.pulses.Delete(ctx, t.pulse) == nil && t.life.Err() != nil {
		_, _ = t.write(ctx, workerPrefix+t.ID, nil, anyRevision)
	}
}

// anyRevision is for a key that no other worker gives a value.
const anyRevision = ^uint64(0)

// write gives a key of the control bucket a record, or none, if it is still at a revision. That of a key with no value is 0.
// It returns the new revision of a key that has a value.
func (t *term) write(ctx context.Context, key string, r *record, revision uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, answer)
	defer cancel()
	value, err := json.Marshal(r)
	switch bucket := t.control.bucket; {
	case err != nil:
		return 0, err
	case r == nil && revision == anyRevision:
		return 0, bucket.Purge(ctx, key, jetstream.PurgeTTL(removalsKept))
	case r == nil:
		return 0, bucket.Purge(ctx, key, jetstream.PurgeTTL(removalsKept), jetstream.LastRevision(revision))
	case revision == anyRevision:
		return bucket.Put(ctx, key, value)
	case revision == 0:
		return bucket.Create(ctx, key, value)
	default:
		return bucket.Update(ctx, key, value, revision)
	}
}

// overtaken reports whether a write failed because another came first.
func overtaken(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch)
}
