package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// finishing is how long a handover waits for the camera's outputs to be finished here.
const finishing = 3 * time.Second

var errBehind = errors.New("the watch is behind")

// move is a change of a lease, to a worker's pulse or to none.
type move struct {
	key   string
	lease stored[record]
	to    string
}

// layout is what one look at the buckets comes to.
type layout struct {
	view *View
	run  map[string]Camera
	// This worker's part: claims are of leases that no listed worker holds, and gifts of its own.
	claims, gifts []move
	atRest        bool
}

// step runs this worker's cameras, and does its part towards the placement. Each write leads to another step.
func (t *term) step() error {
	if written := t.written; !t.control.reach(t.ctx, written) {
		t.written = 0 // the write that overtook ours may itself have failed
		return errBehind
	}
	records, revision := t.control.snapshot()
	t.mu.Lock()
	problem, offer := t.problem, t.offers
	t.mu.Unlock()
	own := records[workerPrefix+t.ID].value
	if own.Pulse != t.pulse || own.Worker.Problem != problem {
		return t.enlist(problem, problem == "")
	}
	l := t.lay(records)
	if l.view.offer = offer; len(l.claims) > 0 && t.alone { // its cameras must not stop while a restarted server forgets their leases
		return t.carryOut(l.claims, revision)
	}
	ending := t.config.Run(l.run)
	t.publish(func() { t.view = l.view })
	if len(l.gifts) > 0 && !t.alone {
		ctx, cancel := context.WithTimeout(t.ctx, finishing)
		defer cancel()
		for _, done := range ending {
			select {
			case <-done:
			case <-ctx.Done():
			}
		}
	}
	if err := t.carryOut(append(l.gifts, l.claims...), revision); err != nil || !own.Fresh || !l.atRest {
		return err
	}
	return t.enlist(problem, false)
}

func (t *term) enlist(problem string, fresh bool) (err error) {
	worker := Worker{t.ID, t.config.Name, t.config.Capacity, t.config.Devices, problem}
	t.written, err = t.write(t.ctx, workerPrefix+t.ID, &record{Pulse: t.pulse, Worker: &worker, Fresh: fresh}, anyRevision)
	return err
}

// workersOf returns the workers' records in the order of their IDs.
func workersOf(records map[string]stored[record]) (workers []stored[record]) {
	for _, r := range records {
		if r.value.Worker != nil {
			workers = append(workers, r)
		}
	}
	slices.SortFunc(workers, func(a, b stored[record]) int { return strings.Compare(a.value.Worker.ID, b.value.Worker.ID) })
	return workers
}

func (t *term) lay(records map[string]stored[record]) layout {
	cameras, revision := t.cameras.snapshot()
	l := layout{view: &View{Cameras: make(map[string]Camera, len(cameras)), revision: revision}, run: map[string]Camera{}, atRest: true}
	if graph := records[graphKey]; graph.value.Graph != nil {
		l.view.Graph = *graph.value.Graph
		l.view.Graph.Revision = graph.revision
	}
	workers := workersOf(records)
	seats, seatOf, pulseAt := make([]seat, len(workers)), map[string]int{}, map[int]string{}
	for i, w := range workers {
		if seatOf[w.value.Pulse], pulseAt[i] = i, w.value.Pulse; w.value.Worker.Problem == "" {
			seats[i] = seat{w.value.Worker.Capacity, w.value.Fresh}
		}
		l.view.Workers = append(l.view.Workers, *w.value.Worker)
	}
	holderOf := func(lease stored[record]) int {
		if i, listed := seatOf[lease.value.Pulse]; listed {
			return i
		}
		return nobody
	}
	keys, self := slices.Sorted(maps.Keys(cameras)), seatOf[t.pulse]
	leases, holders := make([]stored[record], len(keys)), make([]int, len(keys))
	for i, key := range keys {
		leases[i] = records[leasePrefix+key]
		holders[i] = holderOf(leases[i])
	}
	for i, target := range place(seats, holders) {
		stored, holder := cameras[keys[i]].value, holders[i]
		camera := Camera{Camera: stored.Camera, Moving: target != holder, Since: cmp.Or(leases[i].at, cameras[keys[i]].at)}
		if holder != nobody {
			if camera.Worker = l.view.Workers[holder].ID; !t.alone {
				camera.Lease = leases[i].revision
			}
		}
		l.view.Cameras[stored.name], l.atRest = camera, l.atRest && !camera.Moving
		switch {
		case holder == self && target == self:
			l.run[stored.name] = camera
		case holder == self:
			l.gifts = append(l.gifts, move{leasePrefix + keys[i], leases[i], pulseAt[target]})
		case holder == nobody && target == self:
			l.claims = append(l.claims, move{leasePrefix + keys[i], leases[i], t.pulse})
		}
	}
	// The lease of a removed camera goes by its holder's hand or, if it has none, by the first worker's.
	for key, lease := range records {
		camera, isLease := strings.CutPrefix(key, leasePrefix)
		if _, stored := cameras[camera]; isLease && !stored && max(holderOf(lease), 0) == self {
			l.gifts = append(l.gifts, move{key: key, lease: lease})
		}
	}
	return l
}

// carryOut changes leases as they were at a revision of the bucket.
func (t *term) carryOut(moves []move, revision uint64) (err error) {
	// A watch that is behind may lack a worker whose record has been replaced since. Only its pulse proves that it has gone.
	gone := map[string]bool{"": true, t.pulse: true}
	for _, m := range moves {
		if from := m.lease.value.Pulse; !gone[from] {
			if _, err := t.pulseOf(from); !errors.Is(err, jetstream.ErrKeyNotFound) {
				return cmp.Or(err, errBehind)
			}
			gone[from] = true
		}
		var lease *record
		if m.to != "" {
			lease = &record{Pulse: m.to}
		}
		written, err := t.write(t.ctx, m.key, lease, m.lease.revision)
		if t.written = max(t.written, written, revision+1); err != nil {
			return err
		}
	}
	return nil
}
