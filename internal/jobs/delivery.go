package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
)

// lastWords is how long a worker that is stopping tries to hand a job back.
const lastWords = 3 * time.Second

// delivery is a job in one worker's hands.
type delivery struct {
	*slot
	message jetstream.Msg
	job     job
	holder  string
	percent atomic.Int32
}

// handle returns only faults of the worker or the servers. The message then comes again.
func (d *delivery) handle(stopping context.Context) error {
	d.holder = rand.Text()
	asked, err := d.conn.Subscribe(holderSubject+state.Key(d.holder), func(m *nats.Msg) { _ = m.Respond(nil) })
	if err != nil {
		return err
	}
	defer asked.Unsubscribe() //nolint:errcheck // only a closed connection fails, and that has no subscriptions

	ctx, cancel := context.WithCancelCause(stopping)
	defer cancel(nil)
	r, err := d.claim(ctx)
	if err == nil && !r.over() {
		var beating sync.WaitGroup
		beating.Go(func() { cancel(d.beat(ctx)) })
		finish, fault := d.attempt(ctx, len(r.Crashes) > 0)
		cancel(nil)
		beating.Wait()
		if r, err = d.settle(stopping, finish); err == nil && fault != nil {
			return errors.Join(fault, d.message.Nak())
		}
	}
	switch {
	case err != nil && !errors.Is(err, errNotOurs):
		return err
	case r.Ticket != d.job.Ticket || r.over():
		if err == nil && r.Stage == aside {
			d.Log.Error("the file is set aside", "source", string(d.job.Name), "crashes", len(r.Crashes))
		}
		return d.message.Ack()
	case r.Holder == "":
		return d.message.Nak()
	}
	return nil // the holder's acknowledgements count for this delivery too
}

// claim makes the job this delivery's, unless its holder is still at it, as after a time without servers.
func (d *delivery) claim(ctx context.Context) (record, error) {
	var before record
	if err := state.Persist(ctx, func(ctx context.Context) (err error) {
		before, _, err = d.read(ctx, d.job.Key)
		return err
	}); err != nil {
		return before, err
	}
	if before.Holder != "" && !before.over() {
		_, err := d.conn.Request(holderSubject+state.Key(before.Holder), nil, ackWait/4)
		if err == nil {
			return before, errNotOurs
		} else if !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, nats.ErrTimeout) {
			return before, err
		}
	}
	r, err := d.edit(ctx, d.job.Key, func(r *record) error {
		switch {
		case r.Holder == d.holder:
			return nil
		case r.Version == 0 || r.Ticket != d.job.Ticket || r.over() || r.Holder != before.Holder:
			return errNotOurs
		case r.Stage == running:
			r.crash("the worker was lost")
		}
		r.Holder, r.Worker, r.Share = d.holder, d.Name, 0
		return nil
	})
	if r.Version == 0 {
		r.Stage = ended // there is no such job
	}
	if err == nil && before.Holder != "" {
		_ = d.discard(ctx, before.Holder) // it would expire
	}
	return r, err
}

// change edits the record for as long as it names this delivery.
func (d *delivery) change(ctx context.Context, change func(*record)) (record, error) {
	return d.edit(ctx, d.job.Key, func(r *record) error {
		if r.Holder != d.holder {
			return errNotOurs
		}
		if !r.over() {
			change(r)
		}
		return nil
	})
}

// beat keeps the message, and shows the progress, until the job is another's.
func (d *delivery) beat(ctx context.Context) error {
	var acks sync.WaitGroup
	defer acks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	acks.Go(func() { // apart, since a write may wait for an election
		for fleet.Pause(ctx, ackWait/10) {
			_ = d.message.InProgress() // the next may get through
		}
	})
	for fleet.Pause(ctx, ackWait/10) {
		if _, err := d.change(ctx, func(r *record) { r.Share = float64(d.percent.Load()) / 100 }); errors.Is(err, errNotOurs) {
			return err
		}
	}
	return nil
}

func handBack(r *record) { r.Stage, r.Holder = waiting, "" }

// attempt runs the job, and returns what is to become of its record.
func (d *delivery) attempt(ctx context.Context, suspect bool) (finish func(*record), fault error) {
	if suspect {
		d.company.RUnlock()
		d.company.Lock()
		defer d.company.RLock()
		defer d.company.Unlock()
	}
	if err := d.summon(ctx); err != nil {
		return handBack, fmt.Errorf("cannot start a process for jobs: %w", err)
	}
	if _, err := d.change(ctx, func(r *record) { r.Stage = running }); err != nil {
		return handBack, err
	}
	d.Log.Debug("starting a job", "source", string(d.job.Name))
	last, err := d.child.ask(ctx, d.job, func(r report) bool {
		d.percent.Store(max(d.percent.Load(), int32(100*r.Share)))
		return r.Outcome != nil
	})
	if err != nil {
		if d.dismiss(); ctx.Err() != nil {
			return handBack, nil
		}
		d.Log.Warn("a job has crashed", "source", string(d.job.Name), "cause", err)
		return func(r *record) {
			if r.crash(err.Error()); !r.over() {
				handBack(r)
			}
		}, nil
	}
	how := *last.Outcome
	if how.HasResult {
		if err := d.store(ctx, string(last.Result), how.Size); ctx.Err() != nil {
			return handBack, nil
		} else if err != nil {
			how = outcome{Causes: []string{"cannot store the result in NATS: " + err.Error()}}
		}
	}
	return func(r *record) { r.Stage, r.outcome = ended, how }, nil
}

// store outlasts any loss of servers, since a result may be an hour's work. It gives up if they keep refusing it.
func (d *delivery) store(ctx context.Context, path string, size int64) error {
	for refusals := 0; ; {
		once, cancel := carrying(ctx, size)
		file, err := os.Open(path)
		if err == nil {
			_, err = d.results.Put(once, jetstream.ObjectMeta{Name: d.holder, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(128<<10, d.conn.MaxPayload()))}}, file)
			_ = file.Close() // it was only read
		}
		cancel()
		if _, refused := errors.AsType[*jetstream.APIError](err); refused || file == nil {
			refusals++
		}
		if err == nil || refusals == 10 || !fleet.Pause(ctx, time.Second) {
			return err
		}
	}
}

// settle writes how the attempt has ended, however long the servers are away, unless the worker stops.
func (d *delivery) settle(stopping context.Context, finish func(*record)) (r record, err error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stopping))
	defer cancel()
	defer context.AfterFunc(stopping, func() { time.AfterFunc(lastWords, cancel) })()
	for {
		r, err = d.change(ctx, finish)
		if errors.Is(err, errNotOurs) || err == nil && !r.HasResult {
			_ = d.discard(ctx, d.holder) // it would expire
		}
		if err == nil || errors.Is(err, errNotOurs) || errors.Is(err, errNewer) || errors.Is(err, errForeign) || ctx.Err() != nil {
			return r, err
		}
	}
}
