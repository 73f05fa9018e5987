package deliver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/outbox"
)

const (
	// lastCall is how long a service that is stopping goes on delivering from its outbox, and lastStore how long it waits for its disk.
	lastCall, lastStore = time.Second, 3 * time.Second
	// countEvery is how often an outbox that holds events is counted, since others may deliver them too.
	countEvery = time.Second
)

var (
	errFull  = errors.New("an event was refused, since the queue is full; those in it are kept")
	errLarge = fmt.Errorf("an event was refused, since it has more than %d KiB", outbox.Largest>>10)
)

// courier takes one node's events to their receiver: from memory or, under a service, through the outbox.
type courier struct {
	monitor
	node   *flowunit.Node
	limit  int
	drain  time.Duration
	meters meters
	sender *sender
	queue  *outbox.Queue // nil without a service
	// storing reports the outbox's refusals, and reading its failures to give events out.
	storing, reading *trouble

	stop  context.CancelFunc
	tasks sync.WaitGroup
}

func newCourier(node *flowunit.Node, to transport, options *sink) (*courier, error) {
	meters, err := newMeters(node)
	if err != nil {
		return nil, err
	}
	c := &courier{
		node: node, limit: options.Limit, drain: options.Drain, meters: meters,
		storing: &trouble{node: node, what: "cannot store events, so they are sent from memory", over: "stores events again"},
		reading: &trouble{node: node, what: "cannot read its outbox", over: "reads its outbox again", spared: 1},
	}
	c.sender = newSender(node, to, options.Timeout, meters, &c.monitor)
	ctx, stop := context.WithCancel(node.Context)
	c.stop = stop
	if box := outbox.From(node.Context); box != nil {
		c.queue, c.drain = box.Queue(node.Name), min(c.drain, lastStore)
		c.tasks.Go(func() { c.read(ctx) })
		c.tasks.Go(func() { c.count(ctx) })
	}
	c.tasks.Go(func() { c.sender.greet(ctx) })
	c.tasks.Go(func() { c.forward(ctx) })
	c.tasks.Go(func() { c.show(ctx) })
	return c, nil
}

// accept queues an event, or counts it as refused. Only if it is patient does it wait for room.
func (c *courier) accept(line []byte, patient bool) error {
	room := func(b *backlog) bool {
		return b.waiting() < c.limit && b.bytes+len(line) <= outbox.MostBytes && !b.full
	}
	push := func(b *backlog) { b.push(line) }
	err := errFull
	switch {
	case len(line) > outbox.Largest:
		err = errLarge
	case patient:
		if c.when(c.node.Closing, room, push) || c.whileMoving(c.node.Context, c.drain, room, push) {
			return nil
		}
	case c.try(room, push):
		return nil
	}
	c.meters.refused.Inc()
	c.update(func(b *backlog) { b.lost++ })
	return err
}

// forward empties the memory.
func (c *courier) forward(ctx context.Context) {
	var line []byte
	oldest := func(b *backlog) bool {
		if len(b.lines) > 0 {
			line = b.lines[0]
		}
		return len(b.lines) > 0
	}
	for c.when(ctx, oldest, nil) && retry(ctx, func() error { return c.pass(ctx, line) }) == nil {
	}
}

// pass takes the oldest event out of memory. One that the outbox cannot store goes straight to the receiver,
// once that has had those before it, so that a full disk holds up no alarm.
func (c *courier) pass(ctx context.Context, line []byte) error {
	if c.queue != nil {
		err := c.queue.Put(ctx, line)
		switch {
		case err == nil:
			c.storing.note(nil)
			c.update(func(b *backlog) { b.pop(); b.stored++; b.moves++ })
			return nil
		case ctx.Err() != nil:
			return err
		case errors.Is(err, outbox.ErrFull):
			c.update(func(b *backlog) { b.full = true })
			return err
		}
		c.meters.unstored.Inc()
		c.storing.note(err)
		if older, unreadable := c.queue.Len(ctx); older > 0 && unreadable == nil {
			return err
		}
	}
	err := c.sender.attempt(ctx, line)
	if err == nil {
		c.update((*backlog).pop)
	}
	return err
}

// read empties the outbox.
func (c *courier) read(ctx context.Context) {
	deliver := func(held context.Context, line []byte) error {
		c.reading.note(nil)
		c.update(func(b *backlog) { b.stored = max(b.stored, 1) }) // it may be another process's
		return retry(held, func() error { return c.sender.attempt(held, line) })
	}
	take := func() error {
		err := c.queue.Take(ctx, deliver)
		if err != nil && ctx.Err() == nil {
			c.reading.note(err)
		}
		return err
	}
	for retry(ctx, take) == nil {
		c.update(func(b *backlog) { b.stored = max(b.stored-1, 0); b.moves++ })
	}
}

// count corrects the number of stored events, for as long as there are some.
func (c *courier) count(ctx context.Context) {
	for {
		before := c.get().moves
		if n, err := c.queue.Len(ctx); err == nil {
			c.update(func(b *backlog) {
				if b.moves == before || n > b.stored+1 || n < b.stored-1 { // otherwise it is off by the move just made
					b.stored = n
				}
			})
		}
		if !c.when(ctx, func(b *backlog) bool { return b.stored > 0 }, nil) || !sleep(ctx, countEvery) {
			return
		}
	}
}

// show keeps the gauge of waiting events current.
func (c *courier) show(ctx context.Context) {
	for shown := -1; c.when(ctx, func(b *backlog) bool { return b.waiting() != shown }, nil) && ctx.Err() == nil; {
		now := c.get()
		shown = now.waiting()
		c.meters.waiting.Set(float64(shown))
	}
}

// close returns an error if events are lost with it or, without a service, were lost earlier.
func (c *courier) close() error {
	c.whileMoving(c.node.Context, c.drain, func(b *backlog) bool { return len(b.lines) == 0 }, nil)
	brief, cancel := context.WithTimeout(c.node.Context, lastCall)
	defer cancel()
	c.when(brief, func(b *backlog) bool { return b.stored == 0 || b.failure != nil }, nil)
	c.stop()
	c.tasks.Wait()
	c.sender.close()

	end := c.get()
	c.meters.failed.Add(float64(len(end.lines)))
	switch {
	case c.node.Context.Err() != nil:
		return nil
	case len(end.lines) > 0 && end.failure != nil:
		return fmt.Errorf("%s not delivered: %w", were(len(end.lines)+end.lost), end.failure)
	case len(end.lines) > 0:
		return fmt.Errorf("%s not delivered in time", were(len(end.lines)+end.lost))
	case end.lost > 0 && c.queue == nil:
		return fmt.Errorf("%s refused or given up", were(end.lost))
	}
	return nil
}

func were(events int) string {
	if events == 1 {
		return "1 event was"
	}
	return fmt.Sprint(events, " events were")
}
