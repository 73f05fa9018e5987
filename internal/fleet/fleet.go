// Package fleet spreads the stored cameras over the workers that share a store. A lone service is a fleet of one.
//
// JetStream decides everything, by writes that name the revision they replace. A worker renews one key, its pulse, which
// expires. A camera's lease names a pulse, and is good while that lasts. Every worker watches the cameras, the leases and the
// list of workers, works out the same placement from them, and does its own part: it claims, and it hands over.
// So at rest the only traffic is under three requests a second for each worker.
package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/state"
)

const (
	// pulseLife is how long a pulse lasts. It is more than a cluster's election, so that losing a server moves nothing.
	pulseLife = 12 * time.Second
	// holdFor is how long after sending a pulse its worker keeps its cameras, which is until just before others may take them.
	holdFor = pulseLife - time.Second/2
	// beat is how often a pulse is renewed, and a neighbour's looked at.
	beat = time.Second
	// answer is how long a request waits, since one to a lost server is never answered.
	answer = 2 * time.Second
)

// ErrCutOff says that a worker has no current view of its fleet, and so holds no cameras.
var ErrCutOff = errors.New("this worker is out of touch with its fleet's NATS servers, and runs no cameras")

// Config is what a worker brings.
type Config struct {
	Store *state.Store
	// Name is for people, and need not be unique. Capacity is the most cameras that it takes.
	Name     string
	Capacity int
	Devices  []string
	// Run is given the cameras that this worker is to run, by name, whenever they may have changed. It must not wait.
	// It returns channels that are closed when those that it has stopped have finished.
	Run func(map[string]Camera) []<-chan struct{}
	Log *slog.Logger
}

// Worker is a process of a fleet.
type Worker struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Capacity int      `json:"capacity"`
	Devices  []string `json:"devices"`
	// Problem says why it takes no cameras.
	Problem string `json:"problem,omitempty"`
}

// Camera is a stored camera, and where it runs.
type Camera struct {
	state.Camera
	// Worker is the ID of its holder, if it has one, and Lease the number of that hold: 0 in a fleet of one.
	Worker string
	Lease  uint64
	// Moving says that it is about to get another holder. With neither that nor a holder, nobody has room for it.
	Moving bool
	// Since is when its lease was given or, if it has none, when it was stored.
	Since time.Time
}

// View is a fleet at one moment. It is shared, and read-only.
type View struct {
	Cameras map[string]Camera
	// Workers are in the order of their IDs.
	Workers []Worker
	Graph   Graph

	revision uint64 // of the cameras
	offer    int    // the number of offers that it reflects
}

// Member is this process's part in a fleet. Its methods are safe for concurrent use.
type Member struct {
	// ID is unique to this process.
	ID string

	config Config
	alone  bool
	life   context.Context
	stop   context.CancelFunc
	tasks  sync.WaitGroup
	wake   chan struct{}

	mu      sync.Mutex
	term    *term // nil between two
	view    *View // nil while cut off
	changed chan struct{}
	problem string
	offers  int
	failure error // why the last term ended
}

// Join makes this process a worker that takes no cameras until [Member.Offer].
func Join(config Config) (*Member, error) {
	m := &Member{
		ID: rand.Text()[:10], config: config, alone: config.Store.Conn() == nil,
		wake: make(chan struct{}, 1), changed: make(chan struct{}), problem: "it is starting",
	}
	m.life, m.stop = context.WithCancel(context.Background())
	m.tasks.Go(m.run)
	ctx, cancel := context.WithTimeout(m.life, 2*pulseLife)
	defer cancel()
	if m.Await(ctx, func(*View) bool { return true }) == nil {
		m.Close()
		return nil, errors.Join(errors.New("cannot join the fleet"), m.failure)
	}
	return m, nil
}

// Alone reports whether this is a fleet of one, with its server inside the process.
func (m *Member) Alone() bool { return m.alone }

// Leave lets the other workers take this one's cameras at once. The caller has stopped them.
func (m *Member) Leave() { m.stop() }

// Close is Leave, and waits until all that the member has begun is over.
func (m *Member) Close() {
	m.stop()
	m.tasks.Wait()
}

// Offer says why this worker can take no cameras or, if problem is empty, that it can.
// It returns once the worker has acted on that, or ctx has ended.
func (m *Member) Offer(ctx context.Context, problem string) {
	m.mu.Lock()
	m.problem = problem
	m.offers++
	offer := m.offers
	m.mu.Unlock()
	nudge(m.wake)
	m.Await(ctx, func(v *View) bool { return v.offer >= offer })
}

// View returns the fleet as it is now.
func (m *Member) View() (*View, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view == nil {
		return nil, ErrCutOff
	}
	return m.view, nil
}

// Await returns the first view that satisfies a condition, or nil if ctx or the membership ends first.
// Config.Run has been given this worker's cameras of that view.
func (m *Member) Await(ctx context.Context, holds func(*View) bool) *View {
	for {
		m.mu.Lock()
		view, changed := m.view, m.changed
		m.mu.Unlock()
		if view != nil && holds(view) {
			return view
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		case <-m.life.Done():
			return nil
		}
	}
}

// Seen is Await for a view that has a revision of [state.Store.Edit].
func (m *Member) Seen(ctx context.Context, revision uint64) *View {
	if t := m.current(); t != nil {
		t.cameras.reach(ctx, revision)
	}
	return m.Await(ctx, func(v *View) bool { return v.revision >= revision })
}

// Label returns the name of the worker of an ID, if it is listed, with some of the ID if another has the same.
func (v *View) Label(id string) string {
	i := slices.IndexFunc(v.Workers, func(w Worker) bool { return w.ID == id })
	if i < 0 {
		return ""
	}
	name := v.Workers[i].Name
	if slices.ContainsFunc(v.Workers, func(w Worker) bool { return w.Name == name && w.ID != id }) {
		name += " (" + id[:min(4, len(id))] + ")"
	}
	return name
}

func (m *Member) current() *term {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.term
}

func (m *Member) publish(write func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	write()
	close(m.changed)
	m.changed = make(chan struct{})
}

// storage keeps a lone service's leases off the disk: they mean nothing after a restart, and the disk may be full.
func (m *Member) storage() jetstream.StorageType {
	if m.alone {
		return jetstream.MemoryStorage
	}
	return jetstream.FileStorage
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Pause reports whether ctx has outlasted a wait.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
