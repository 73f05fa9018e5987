package cuda

import (
	"context"
	"errors"
	"fmt"

	"github.com/frameloom/frameloom/internal/cuda"
)

// laneDepth is the most operations that wait in a lane; one more holds up its caller.
const laneDepth = 1024

// lane is a stream, with a goroutine that sleeps on each of its operations in turn.
// So an event that nobody waits for is still cleared up, and a wait can be cancelled.
type lane struct {
	stream cuda.Stream
	queue  chan *operation
}

// operation is a copy or a launch, and its [device.Event].
type operation struct {
	lane *lane
	// event is the operation's only while it is pending.
	event  cuda.Event
	finish func(error)
	done   chan struct{}
	err    error
}

func (o *operation) Wait(ctx context.Context) error {
	if o.pending() {
		select {
		case <-o.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return o.err
}

func (o *operation) pending() bool {
	if o == nil {
		return false
	}
	select {
	case <-o.done:
		return false
	default:
		return true
	}
}

func (d *Device) lanes() []*lane { return []*lane{&d.up, &d.work, &d.down} }

func (d *Device) startLanes() (err error) {
	// There is room for every event that can exist, so giving one back never blocks.
	d.spareEvents = make(chan cuda.Event, len(d.lanes())*(laneDepth+2))
	for _, l := range d.lanes() {
		if l.stream, err = d.context.NewStream(); err != nil {
			return err
		}
		l.queue = make(chan *operation, laneDepth)
		d.watchers.Go(func() { d.watch(l) })
	}
	return nil
}

func (d *Device) watch(l *lane) {
	// A failure lasts, as it does in CUDA's context. So the last piece of a copy answers for the others.
	var failed error
	for op := range l.queue {
		if err := op.event.Wait(); err != nil && failed == nil {
			failed = fmt.Errorf("work on %s failed: %w", d.name, err)
		}
		if op.err = failed; op.finish != nil {
			op.finish(op.err)
			op.finish = nil // a block's last operation must not keep host memory alive
		}
		close(op.done)
		d.spareEvents <- op.event
	}
}

func (d *Device) stopLanes() error {
	var errs []error
	for _, l := range d.lanes() {
		if l.queue != nil {
			close(l.queue)
		}
	}
	d.watchers.Wait()
	for _, l := range d.lanes() {
		if l.queue != nil {
			errs = append(errs, l.stream.Wait(), l.stream.Destroy())
		}
	}
	var err error
	for len(d.spareEvents) > 0 {
		if failed := (<-d.spareEvents).Destroy(); failed != nil {
			err = failed
		}
	}
	return errors.Join(append(errs, err)...)
}

// follow puts what the lane is given next after an operation. The caller holds
// the device's order, so the operation's event cannot be recorded again meanwhile.
func (l *lane) follow(op *operation) error {
	if !op.pending() || op.lane == l {
		return nil
	}
	return l.stream.After(op.event)
}

// submit calls begin, which gives work to a lane, after all that has been begun on some blocks.
// finish, which may be nil, is called once the GPU has let go, even if submit fails.
func (d *Device) submit(l *lane, blocks []*block, begin func() error, finish func(error)) (*operation, error) {
	op := &operation{lane: l, finish: finish, done: make(chan struct{})}
	if err := d.enqueue(op, blocks, begin); err != nil {
		_ = l.stream.Wait() // the work, or earlier pieces of it, may have begun; the first error is the one to report
		if finish != nil {
			finish(err)
		}
		return nil, err
	}
	return op, nil
}

func (d *Device) enqueue(op *operation, blocks []*block, begin func() error) (err error) {
	d.order.Lock()
	defer d.order.Unlock()
	select {
	case op.event = <-d.spareEvents:
	default:
		if op.event, err = d.context.NewEvent(); err != nil {
			return err
		}
	}
	if err = d.awaitBlocks(op, blocks); err == nil {
		err = begin()
	}
	if err == nil {
		err = op.lane.stream.Record(op.event)
	}
	if err != nil {
		d.spareEvents <- op.event
		return err
	}
	for _, b := range blocks {
		b.last.Store(op)
	}
	op.lane.queue <- op
	return nil
}

func (d *Device) awaitBlocks(op *operation, blocks []*block) error {
	for _, b := range blocks {
		if err := op.lane.follow(b.last.Load()); err != nil {
			return err
		}
		if op.lane != &d.work && b.lent.Load() {
			// A library's work has no operation to follow, so follow its whole stream.
			if err := errors.Join(d.work.stream.Record(op.event), op.lane.stream.After(op.event)); err != nil {
				return err
			}
		}
	}
	return nil
}
