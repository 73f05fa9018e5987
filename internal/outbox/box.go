// Package outbox keeps the events that a service has yet to deliver, in JetStream: a stream for each node, by its name.
//
// An event that has been put is on disk, and stays there until it is done. Several processes may share a
// queue: one at a time gets its oldest event, and another gets that too if the first falls silent.
package outbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// patience bounds one call of the server.
	patience = 10 * time.Second
	// longestRest bounds the time for which a server that has failed is left alone.
	longestRest = 8 * time.Second
)

var errClosed = errors.New("the outbox is closed")

// Host is where JetStream runs. A [Box] makes one call at a time.
type Host interface {
	// JetStream returns the connection, and the number of copies that a new stream should have.
	JetStream() (js jetstream.JetStream, replicas int, err error)
	// Admit is asked before an event is stored.
	Admit() error
	// Watch returns the context for a call, which ends when the host knows that the call has failed.
	Watch(context.Context) (context.Context, context.CancelFunc)
	// Reset follows a failed call, and returns its cause. The connection must be asked for again.
	Reset(failure error) error
}

// Box holds the queues. It is safe for concurrent use, and does not touch its host until a queue is used.
type Box struct {
	host Host
	// turn is a mutex that a caller can give up waiting for.
	turn chan struct{}

	link *link // nil before the first call, and after a failed one
	// failure is what every call returns until retry, which is rest after it happened.
	failure error
	retry   time.Time
	rest    time.Duration

	closing sync.Once
	closed  chan struct{}
}

// link is a connection, and what has been opened through it.
type link struct {
	js       jetstream.JetStream
	replicas int
	readers  map[string]jetstream.Consumer
	// alive ends when the host is reset.
	alive context.Context
	end   context.CancelFunc
}

// New returns the outbox on a host.
func New(host Host) *Box {
	return &Box{host: host, turn: make(chan struct{}, 1), closed: make(chan struct{})}
}

type contextKey struct{}

// With returns a context through which the nodes of a graph find the outbox.
func With(ctx context.Context, box *Box) context.Context {
	return context.WithValue(ctx, contextKey{}, box)
}

// From returns the outbox of a context, or nil.
func From(ctx context.Context) *Box {
	box, _ := ctx.Value(contextKey{}).(*Box)
	return box
}

// Close waits for the call under way. The host is not used after it.
func (b *Box) Close() {
	b.closing.Do(func() {
		close(b.closed)
		if b.turn <- struct{}{}; b.link != nil {
			b.link.end()
		}
	})
}

// refusal is an error that says nothing against the host's health.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// use calls do on a sound connection, and resets the host if that fails.
func (b *Box) use(ctx context.Context, do func(context.Context, *link) error) error {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-b.closed:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Now().Before(b.retry) {
		return b.failure
	}
	err := b.call(ctx, do)
	if _, refused := errors.AsType[refusal](err); err == nil || refused || ctx.Err() != nil {
		return err
	}
	if b.link != nil {
		b.link.end()
	}
	if time.Since(b.retry) > time.Minute {
		b.rest = 0
	}
	b.link, b.failure, b.rest = nil, b.host.Reset(err), min(2*b.rest+250*time.Millisecond, longestRest)
	b.retry = time.Now().Add(b.rest)
	return b.failure
}

func (b *Box) call(ctx context.Context, do func(context.Context, *link) error) error {
	if b.link == nil {
		js, replicas, err := b.host.JetStream()
		if err != nil {
			return err
		}
		b.link = &link{js: js, replicas: replicas, readers: map[string]jetstream.Consumer{}}
		b.link.alive, b.link.end = context.WithCancel(context.Background())
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ctx, unwatch := b.host.Watch(ctx)
	defer unwatch()
	return do(ctx, b.link)
}
