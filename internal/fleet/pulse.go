package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

var (
	errSilent  = fmt.Errorf("NATS has confirmed no renewal of its leases for %s", holdFor)
	errExpired = errors.New("its leases have expired")
)

// beginPulse makes the term's pulse, and renews it. The term ends by this machine's own clock, before the pulse can expire.
func (t *term) beginPulse() error {
	ctx, cancel := context.WithTimeout(t.ctx, answer)
	defer cancel()
	sent := time.Now()
	revision, err := t.pulses.Create(ctx, t.pulse, nil)
	if err != nil {
		return err
	}
	fence := time.AfterFunc(time.Until(sent.Add(holdFor)), func() { t.end(errSilent) })
	t.tasks.Go(func() {
		defer fence.Stop()
		for wait := beat; Pause(t.ctx, wait); {
			sent, wait = time.Now(), beat/10
			switch err := t.renew(&revision); {
			case err == nil:
				fence.Reset(time.Until(sent.Add(holdFor)))
				wait = time.Until(sent.Add(beat))
			case errors.Is(err, jetstream.ErrKeyNotFound): // the clock stood still, as in a machine that slept
				t.end(errExpired)
			}
		}
	})
	return nil
}

// renew names the revision, so that a pulse that has expired never comes back.
func (t *term) renew(revision *uint64) error {
	ctx, cancel := context.WithTimeout(t.ctx, beat)
	defer cancel()
	next, err := t.pulses.Update(ctx, t.pulse, nil, *revision)
	if overtaken(err) { // by a renewal whose answer was lost
		if next, err = t.pulseOf(t.pulse); err == nil {
			*revision = next
			next, err = t.pulses.Update(ctx, t.pulse, nil, next)
		}
	}
	if err == nil {
		*revision = next
	}
	return err
}

// pulseOf returns the revision of a pulse, or jetstream.ErrKeyNotFound once it is over, which is for good.
func (t *term) pulseOf(key string) (uint64, error) {
	ctx, cancel := context.WithTimeout(t.ctx, beat)
	defer cancel()
	entry, err := t.pulses.Get(ctx, key)
	if err != nil {
		return 0, err
	}
	return entry.Revision(), nil
}

// watchNeighbours takes workers whose pulse has expired off the list. If all watched all pulses, the traffic would grow with
// the square of the workers; so each looks at the next in the list, and past it only while that one is silent.
func (t *term) watchNeighbours(again bool) {
	if again { // after an outage, the others are about to come back too
		Pause(t.ctx, 2*beat)
	}
	var before map[string]uint64
	for Pause(t.ctx, beat) {
		records, _ := t.control.snapshot()
		workers := workersOf(records)
		own := slices.IndexFunc(workers, func(w stored[record]) bool { return w.value.Pulse == t.pulse })
		seen := map[string]uint64{}
		for i := 1; own >= 0 && i < len(workers); i++ {
			next := workers[(own+i)%len(workers)]
			revision, err := t.pulseOf(next.value.Pulse)
			if errors.Is(err, jetstream.ErrKeyNotFound) {
				if _, err := t.write(t.ctx, workerPrefix+next.value.Worker.ID, nil, next.revision); err == nil {
					t.config.Log.Warn("a worker has been silent for too long, and its cameras go to others", "worker", next.value.Worker.Name)
				}
			} else if seen[next.value.Pulse] = revision; err != nil || revision != before[next.value.Pulse] {
				break
			}
		}
		before = seen
	}
}
