package deliver

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
)

const (
	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	// longestAsked bounds a pause that the receiver asks for.
	longestAsked = time.Minute
)

// transport is one protocol. Its calls are made one at a time, and end with their context.
// Only a [fault] among its errors is shown as it is.
type transport interface {
	connect(context.Context) error
	// send returns nil once the receiver has the event.
	send(context.Context, *event) error
	// close follows a connect that succeeded.
	close()
}

// event is a line, and what its address is made of.
type event struct {
	ID, Source, Kind, Rule string
	line                   []byte
}

// retry calls attempt until it succeeds or ctx ends.
func retry(ctx context.Context, attempt func() error) error {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := attempt()
		if err == nil {
			return nil
		}
		asked, _ := errors.AsType[fault](err)
		sleep(ctx, max(pause-rand.N(pause/4), min(asked.pause, longestAsked)))
	}
	return ctx.Err()
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// sender keeps a transport's connection, and accounts for each attempt.
type sender struct {
	timeout           time.Duration
	meters            meters
	backlog           *monitor
	failing, givingUp *trouble

	mu        sync.Mutex
	to        transport
	connected bool
}

func newSender(node *flowunit.Node, to transport, timeout time.Duration, meters meters, backlog *monitor) *sender {
	return &sender{
		to: to, timeout: timeout, meters: meters, backlog: backlog,
		failing:  &trouble{node: node, what: "cannot deliver events, and keeps trying", over: "delivers events again"},
		givingUp: &trouble{node: node, what: "gave up an event"},
	}
}

// greet connects before there is an event, so that a wrong address or password is reported at the start.
func (s *sender) greet(ctx context.Context) {
	if err := s.exchange(ctx, nil); err != nil && ctx.Err() == nil {
		s.failing.note(err)
	}
}

// attempt tries an event once, and returns nil if it needs no further try.
func (s *sender) attempt(ctx context.Context, line []byte) error {
	e := &event{line: line}
	var err error = fault{text: "what was stored of it cannot be read", final: true}
	if json.Unmarshal(line, e) == nil {
		err = s.exchange(ctx, e)
	}
	switch cause, _ := errors.AsType[fault](err); {
	case err == nil:
		s.meters.delivered.Inc()
	case ctx.Err() != nil:
		return ctx.Err()
	case cause.final:
		s.meters.failed.Inc()
		s.givingUp.note(err)
		s.backlog.update(func(b *backlog) { b.lost++ })
		err = nil
	default:
		s.meters.retries.Inc()
	}
	s.failing.note(err)
	s.backlog.update(func(b *backlog) { b.failure = err })
	return err
}

// exchange connects if need be, and sends an event if there is one. Its error holds no secret.
func (s *sender) exchange(ctx context.Context, e *event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if !s.connected {
		if err := s.to.connect(ctx); err != nil {
			return explain(ctx, err)
		}
		s.connected = true
	}
	if e == nil {
		return nil
	}
	err := s.to.send(ctx, e)
	if err == nil {
		return nil
	}
	cause := explain(ctx, err)
	if !cause.final {
		s.close()
	}
	return cause
}

func (s *sender) close() {
	if s.connected {
		s.to.close()
	}
	s.connected = false
}
