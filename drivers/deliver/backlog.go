package deliver

import (
	"context"
	"sync"
	"time"
)

// backlog is the events that wait, and what is known of their way out.
type backlog struct {
	// lines are those in memory, oldest first. They are all newer than those in the outbox.
	lines [][]byte
	bytes int
	// stored is the number in the outbox, as last seen, and moves the times that this process has changed that.
	stored, moves int
	// full says that the outbox has refused the oldest line for want of room.
	full bool
	// failure is why the latest attempt failed, and nil if it did not.
	failure error
	// moved is when an event last left memory, and lost counts those that never will arrive.
	moved time.Time
	lost  int
}

func (b *backlog) waiting() int { return len(b.lines) + b.stored }

func (b *backlog) push(line []byte) { b.lines, b.bytes = append(b.lines, line), b.bytes+len(line) }

func (b *backlog) pop() {
	b.bytes -= len(b.lines[0])
	b.lines[0] = nil
	b.lines, b.full, b.moved = b.lines[1:], false, time.Now()
}

// monitor guards a backlog, and lets goroutines wait for it to change.
type monitor struct {
	mu      sync.Mutex
	state   backlog
	changed chan struct{} // nil while nobody waits
}

func (m *monitor) get() backlog {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

func (m *monitor) update(change func(*backlog)) {
	m.when(context.Background(), func(*backlog) bool { return true }, change)
}

// try makes a change if ready holds now.
func (m *monitor) try(ready func(*backlog) bool, change func(*backlog)) (done bool) {
	m.update(func(b *backlog) {
		if done = ready(b); done {
			change(b)
		}
	})
	return done
}

// when waits until ready holds and then makes a change, which may be nil. It returns false if ctx ends first.
func (m *monitor) when(ctx context.Context, ready func(*backlog) bool, change func(*backlog)) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for !ready(&m.state) {
		if ctx.Err() != nil {
			return false
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	if change != nil {
		if change(&m.state); m.changed != nil {
			close(m.changed)
			m.changed = nil
		}
	}
	return true
}

// whileMoving is when, but gives up once no event has left memory for some time.
func (m *monitor) whileMoving(ctx context.Context, patience time.Duration, ready func(*backlog) bool, change func(*backlog)) bool {
	for {
		began := time.Now()
		brief, cancel := context.WithTimeout(ctx, patience)
		done := m.when(brief, ready, change)
		if cancel(); done || ctx.Err() != nil || !m.get().moved.After(began) {
			return done
		}
	}
}
