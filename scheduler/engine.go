// Package scheduler runs checked graphs on one pool of workers.
//
// What it schedules is an entry point. One is ready for a stream when it has
// input of that stream and every outgoing edge has room for it. Of the ready
// ones, that with the shortest longest path to a sink runs first, so that
// frames finish early; one that has waited for [Starvation] goes before them all.
//
// An [Engine] starts a plan as a [Graph], of which a host program may start any number of [Run]s.
// One mutex guards all queues, and is the lock of the event loop. Units are called outside it.
package scheduler

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler/event"
)

const (
	// Starvation is how long a ready entry point can be passed over.
	Starvation = 100 * time.Millisecond
	// Ceiling is the most buffers of one stream, beyond an edge's limit, that wait
	// there for their match, their turn at a merge or the end of their sub-stream.
	Ceiling = 1024
	// Patience is how long a stream may make no progress before the log says what it waits for.
	Patience = 30 * time.Second
)

// Options configure an engine. The zero value is right for most programs.
type Options struct {
	// Workers is the number of calls that use the CPU at once. The default is the CPUs that the process may use.
	Workers int
	// Devices are open ones of the caller's, which stand in for those that the drivers of their kinds would find.
	Devices []device.Device
	// DeviceMemory is the budget, in bytes, of each device that the engine opens. The default is half of its memory.
	DeviceMemory int64
	Clock        event.Clock
	Log          *slog.Logger
	// Trace is told of every call, by the thread that made it.
	Trace func(Span)
}

// Engine is the workers, devices, shared resources and metrics of any number of graphs.
type Engine struct {
	workers   int
	devices   *devices
	clock     event.Clock
	log       *slog.Logger
	trace     func(Span)
	meters    meters
	resources flowunit.Resources
	loop      *event.Loop
	running   sync.WaitGroup

	mu      sync.Mutex
	shared  crew
	threads map[int]*crew
	graphs  map[*Graph]bool
	closed  bool
	crowd   crowd
	// Scratch space is reused last in, first out, so that it is still in a cache.
	calls []*call
	parts []*part
}

// task is an event of the engine's loop, done under the mutex.
type task func(now time.Duration)

// NewEngine starts the workers, which use no CPU until there is work.
func NewEngine(options Options) *Engine {
	e := &Engine{
		workers: cmp.Or(max(0, options.Workers), runtime.GOMAXPROCS(0)),
		clock:   cmp.Or(options.Clock, event.SystemClock()),
		log:     cmp.Or(options.Log, slog.Default()),
		trace:   options.Trace,
		threads: map[int]*crew{},
		graphs:  map[*Graph]bool{},
	}
	e.devices = newDevices(options, e.log)
	e.register()
	e.loop = event.Start(e.clock, loopLock{e}, func(ev event.Event) event.Event {
		ev.(task)(e.clock.Now())
		return nil
	})
	e.shared.wake.L, e.crowd.timer = &e.mu, e.loop.NewTimer()
	for i := range e.workers {
		e.running.Go(func() { e.work(&e.shared, worker{i + 1, fmt.Sprint("worker ", i+1)}) })
	}
	return e
}

// Close cancels the graphs that are left, waits for them and stops the workers.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	graphs := slices.Collect(maps.Keys(e.graphs))
	e.wakeAll()
	e.mu.Unlock()
	for _, g := range graphs {
		g.Cancel()
	}
	e.running.Wait()
	e.loop.Halt()
	e.devices.close()
}

// control has the event loop do something, and waits for it. Do not hold the mutex.
func (e *Engine) control(do func(now time.Duration) error) error {
	result := make(chan error, 1)
	if !e.loop.Post(task(func(now time.Duration) { result <- do(now) })) {
		return flowunit.ErrClosed
	}
	return <-result
}

// unlock leaves the mutex from outside a shared worker, waking one if there is work.
// Such a worker needs no signal: it takes the next call itself, and wakes another for the rest.
func (e *Engine) unlock() {
	e.wakeWorker()
	e.mu.Unlock()
}

func (e *Engine) wakeWorker() {
	if e.shared.ready.Len() > 0 {
		e.shared.wake.Signal()
	}
}

type loopLock struct{ *Engine }

func (l loopLock) Lock()   { l.mu.Lock() }
func (l loopLock) Unlock() { l.unlock() }
