// Package service keeps a graph running while its cameras are added, changed and
// removed, and while the graph itself is replaced. It knows nothing of HTTP.
//
// Every change is checked, then stored, then carried out: one that is refused
// changes nothing, and one that is acknowledged is on disk. It is carried out by
// the worker that package fleet gives the camera to, which on one machine is this one.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/internal/wall"
	"github.com/frameloom/frameloom/scheduler"
)

const (
	// Hung is how long a call may take before the service is not ready.
	Hung = 10 * time.Second
	// patience is how long a change waits for the streams that it ends. After that they end in the background.
	patience = 3 * time.Second
)

// The sorts of refusal, for errors.Is. A change that is wrong in itself is flowunit.ErrInvalid.
var (
	ErrNotFound    = errors.New("not found")
	ErrConflict    = errors.New("conflict")
	ErrUnavailable = errors.New("unavailable")
)

var errOpening = refuse(ErrUnavailable, "the graph is still opening")

type refusal struct {
	sort error
	text string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.sort }

func refuse(sort error, format string, args ...any) error {
	return refusal{sort, fmt.Sprintf(format, args...)}
}

// Config is what a service is made of.
type Config struct {
	// Load reads and checks this worker's graph, at the start and for each reload.
	Load   func() (*graphs.Plan, error)
	Engine scheduler.Options
	// NATS, if it has a URL, leads to a fleet's store, which takes the place of Data. Unpack then checks the fleet's graph.
	NATS   natsconn.Config
	Unpack func(packed []byte) (*graphs.Plan, error)
	// Follows says that Load gives only a default, for as long as the fleet has no graph.
	Follows bool
	// Name, Capacity and Devices describe this worker. A Capacity of 0 is no limit.
	Name     string
	Capacity int
	Devices  []string
	// Data is the folder of the store. Files, unless it is empty, is the one under which cameras may loop files.
	Data, Files string
	MaxCameras  int
	Wall        *wall.Wall
	Log         *slog.Logger
	// ReaderLeft, if it is set, is called in place of reporting that an output is a pipe which nobody reads.
	ReaderLeft func()
}

// Service is an engine, its graph, the cameras and their store. Its methods are safe for concurrent use.
type Service struct {
	config   Config
	engine   *scheduler.Engine
	store    *state.Store
	member   *fleet.Member
	failures *failures
	reports  fleet.Call[bool, report]
	settled  fleet.Call[change, *Source]
	// starved, unless it is nil, says which node a reload holds up.
	starved atomic.Pointer[string]
	// leaveWall stores the wall's last events.
	leaveWall func()

	stopping context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup

	// reloading is held while a graph opens, which may take long, editing while a change is checked and stored,
	// and changing while one is carried out, which never waits. They are taken in that order.
	reloading, editing, changing sync.Mutex
	// What follows is written under both changing and mu, and so is read under either.
	mu      sync.Mutex
	current *running
	graphs  map[*running]bool // with those that are still closing
	cameras map[string]entry  // those that this worker holds
	// tried is the revision of the fleet's graph that was opened last, and unfit why that failed.
	tried uint64
	unfit error
}

// New opens the store, and joins its fleet. Call Start next, and Close whatever that returns.
func New(config Config) (s *Service, err error) {
	s = &Service{config: config, graphs: map[*running]bool{}, cameras: map[string]entry{}}
	if config.NATS.URL == "" {
		s.store, err = state.Open(config.Data, config.Log)
	} else {
		s.store, err = state.Connect(config.NATS, config.Log)
	}
	if err != nil {
		return nil, err
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.member, err = fleet.Join(fleet.Config{
		Store: s.store, Name: config.Name, Capacity: cmp.Or(config.Capacity, math.MaxInt32), Devices: config.Devices, Run: s.run, Log: config.Log,
	})
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	s.engine, s.failures = scheduler.NewEngine(config.Engine), &failures{tell: s.tell}
	s.reports, s.settled = fleet.Answer(s.member, "report", s.report), fleet.Answer(s.member, "settle", s.settle)
	s.leaveWall = sync.OnceFunc(config.Wall.Join(s.member, config.Name, s.store.Journal(), config.Log))
	s.tasks.Go(s.watch)
	return s, nil
}

// Start opens the graph and this worker's cameras. One that is no longer allowed stays down, and says why.
// Close gives up an opening that is under way.
func (s *Service) Start() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.member.Alone() {
		_, err := s.replace(context.Background(), s.config.Load, nil)
		return err
	}
	return s.startInFleet()
}

// Ready says why the service cannot do its work. Cameras that are down are no such reason.
func (s *Service) Ready() error {
	s.mu.Lock()
	err := s.available()
	s.mu.Unlock()
	if _, cutOff := s.view(); err != nil || cutOff != nil {
		return cmp.Or(err, cutOff)
	}
	if stuck := cmp.Or(s.stuck(Hung), *cmp.Or(s.starved.Load(), new(""))); stuck != "" {
		return refuse(ErrUnavailable, "no progress for %s: %s", Hung, stuck)
	}
	return nil
}

// available needs either lock.
func (s *Service) available() error {
	switch {
	case s.stopping.Err() != nil:
		return refuse(ErrUnavailable, "the service is stopping")
	case s.unfit != nil:
		return s.unfit
	case s.current == nil:
		return errOpening
	case s.current.ended():
		return refuse(ErrUnavailable, "the graph has ended; reload it")
	}
	return nil
}

func (s *Service) view() (*fleet.View, error) {
	view, err := s.member.View()
	return view, unavailable(err)
}

// unavailable marks the errors of a fleet whose servers are out of reach.
func unavailable(err error) error {
	if errors.Is(err, fleet.ErrCutOff) || errors.Is(err, state.ErrUnreachable) {
		return refuse(ErrUnavailable, "%v", err)
	}
	return err
}

// stuck names the nodes that have held up a stream for some time, each once.
func (s *Service) stuck(atLeast time.Duration) string {
	s.mu.Lock()
	all := slices.Collect(maps.Keys(s.graphs))
	s.mu.Unlock()
	nodes := map[string]string{}
	for _, r := range all {
		for _, err := range r.graph.Stuck(atLeast) {
			nodes[err.Node] = fmt.Sprintf("node %s is %v", err.Node, err.Err)
		}
	}
	return strings.Join(slices.Sorted(maps.Values(nodes)), "; ")
}

// Close finishes queued work and every output. If that takes longer than limit, it names
// the nodes that hang and leaves them, and the engine, to the end of the process.
func (s *Service) Close(limit time.Duration) error {
	s.stop()
	done := make(chan error, 1)
	go func() { done <- s.drain() }()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
	}
	err := fmt.Errorf("gave up after %s, so some outputs may be unfinished", limit)
	if stuck := s.stuck(limit / 2); stuck != "" {
		err = fmt.Errorf("%w: %s", err, stuck)
	}
	return errors.Join(err, s.closeStore())
}

func (s *Service) drain() error {
	s.changing.Lock() // from here on, every change is refused
	last, cameras := s.current, slices.Collect(maps.Values(s.cameras))
	s.changing.Unlock()
	var err error
	if last != nil {
		last.graph.Close()
		await(context.Background(), last.graph.Done())
	}
	s.member.Leave() // a node that hangs does not keep the cameras from other workers
	if last != nil {
		err = last.wait()
	}
	s.reloading.Lock() // a graph that was opening has now been given up
	defer s.reloading.Unlock()
	for _, e := range cameras {
		s.hangUp(e.camera)
	}
	s.tasks.Wait()
	s.failures.flush(time.Now().Add(sumFor))
	s.engine.Close()
	return errors.Join(err, s.closeStore())
}

func (s *Service) closeStore() error {
	s.member.Close()
	s.leaveWall()
	return s.store.Close()
}

// change writes what both locks guard, for a caller that holds neither.
func (s *Service) change(write func()) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.publish(write)
}

// publish is change for a caller that holds changing.
func (s *Service) publish(write func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	write()
}

// await gives something that goes on by itself a little time to end, so that it usually has when the caller hears back.
func await(ctx context.Context, done <-chan struct{}) {
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}
