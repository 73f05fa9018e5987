// Package scheduler runs checked graphs on one pool of workers.
//
// What it schedules is an entry point. One is ready for a stream when it has
// input of that stream and every outgoing edge has room for it. Of the ready
// ones, that with the shortest longest path to a sink runs first, so that
// frames finish early; one that has waited for [Starvation] goes before them all.
//
// One mutex guards all queues. Units are called outside it.
package scheduler

import (
	"cmp"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/metrics"
)

const (
	// Starvation is how long a ready entry point can be passed over.
	Starvation = 100 * time.Millisecond
	// Ceiling is the most buffers of one stream that wait on an edge for their match, beyond its limit.
	Ceiling = 1024
)

// Options configure an engine. The zero value is right for most programs.
type Options struct {
	// Workers is the number of calls that use the CPU at once. The default is the CPUs that the process may use.
	Workers int
	// Devices are those besides the CPU, the best first.
	Devices []device.Device
	Clock   Clock
	Log     *slog.Logger
}

// Engine is the workers, devices, shared resources and metrics of any number of runs.
type Engine struct {
	workers   int
	devices   []device.Device // the CPU is the last
	clock     Clock
	log       *slog.Logger
	metrics   *metrics.Set
	resources flowunit.Resources
	running   sync.WaitGroup

	mu     sync.Mutex
	wake   sync.Cond
	ready  readySet
	runs   map[*Run]bool
	closed bool
}

// NewEngine starts the workers, which use no CPU until there is work.
func NewEngine(options Options) *Engine {
	e := &Engine{
		workers: cmp.Or(max(0, options.Workers), runtime.GOMAXPROCS(0)),
		devices: append(slices.Clone(options.Devices), cpu.New()),
		clock:   cmp.Or[Clock](options.Clock, systemClock{}),
		log:     cmp.Or(options.Log, slog.Default()),
		metrics: metrics.New(),
		runs:    map[*Run]bool{},
	}
	e.wake.L = &e.mu
	e.metrics.Sampled("device_memory_bytes", "Pooled memory in use.", "device", e.memoryInUse)
	e.metrics.Sampled("edge_queue_length", "Buffers that wait on the edge, over all streams.", "edge", e.queueLengths)
	for i := range e.workers {
		e.running.Go(func() { e.work(i + 1) })
	}
	return e
}

// Metrics returns the engine's metrics, for promhttp.HandlerFor.
func (e *Engine) Metrics() prometheus.Gatherer { return e.metrics.Registry }

// Close cancels the runs that are left, waits for them and stops the workers.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	runs := slices.Collect(maps.Keys(e.runs))
	e.wake.Broadcast()
	e.mu.Unlock()
	for _, run := range runs {
		run.Cancel()
	}
	e.running.Wait()
}

func (e *Engine) work(worker int) {
	// Libraries keep state for each thread, and a thread tends to stay with its core's caches.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.clock.Now()
	var again *entry
	for !e.closed || len(e.runs) > 0 {
		next := e.ready.pop(now, again)
		again = nil
		if next == nil {
			e.wake.Wait()
			now = e.clock.Now()
			continue
		}
		if c := next.take(worker, now); c != nil {
			if e.ready.Len() > 0 {
				e.wake.Signal()
			}
			e.mu.Unlock()
			now = c.run()
			e.mu.Lock()
			c.finish(now)
			// With workers to spare, a decoder is what they all wait for, so it keeps its worker while it has room.
			if next.step.Kind == flowunit.FreeStream && len(next.source.flows) < e.workers {
				again = next
			}
		}
	}
}

// unlock leaves the mutex from outside a worker, waking one if there is work.
// A worker needs no such signal: it takes the next call itself, and wakes another for the rest.
func (e *Engine) unlock() {
	if e.ready.Len() > 0 {
		e.wake.Signal()
	}
	e.mu.Unlock()
}

func (e *Engine) memoryInUse() map[string]float64 {
	bytes := map[string]float64{}
	for _, d := range e.devices {
		bytes[d.Name()] = float64(d.InUse())
	}
	return bytes
}

func (e *Engine) queueLengths() map[string]float64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	lengths := map[string]float64{}
	for run := range e.runs {
		for _, en := range run.entries {
			if en.step.Observer {
				continue
			}
			for _, ed := range en.in {
				length := 0
				for f := range en.source.flows {
					l := &f.lanes[en.index]
					length += l.Waiting() + l.Unmatched(ed.port)
				}
				lengths[ed.name] += float64(length)
			}
		}
	}
	return lengths
}
