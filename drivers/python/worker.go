package python

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/frameloom/frameloom/flowunit"
)

const (
	// loadLimit bounds the start of a process, whose imports may fetch a model.
	loadLimit = 10 * time.Minute
	// The first restart is at once. Each further one without a good call between waits twice as long as the last.
	firstPause, longestPause = 250 * time.Millisecond, 8 * time.Second
)

// worker is a place for one process, which it starts again when that has died.
type worker struct {
	unit *unit
	// turn is held by the stream of a class that is using the worker.
	turn sync.Mutex
	// streams is guarded by the unit's mutex.
	streams int

	process *process // nil after a death
	pause   time.Duration
	retry   time.Time
}

func each(workers []*worker, do func(*worker) error) error {
	var group errgroup.Group
	for _, w := range workers {
		group.Go(func() error { return do(w) })
	}
	return group.Wait()
}

// ready gives the worker a process that has loaded the user's code.
func (w *worker) ready() error {
	u := w.unit
	if w.process != nil {
		if !w.process.ended() {
			return nil
		}
		u.node.Log.Warn("restarting Python", "node", u.node.Name, "cause", w.process.death())
		w.bury()
	}
	select {
	case <-time.After(time.Until(w.retry)):
	case <-u.node.Context.Done():
		return u.node.Context.Err()
	}
	if err := w.load(); err != nil {
		w.bury()
		return err
	}
	return nil
}

func (w *worker) load() (err error) {
	u := w.unit
	if w.process, err = start(u.node, u.Python, string(u.File)); err != nil {
		return err
	}
	options := u.options
	if options == nil {
		options = map[string]option{}
	}
	err = w.process.greet(setup{
		File: string(u.File), Name: cmp.Or(u.Function, u.Class), IsClass: u.Class != "", Gives: u.Gives,
		Ports: u.connected(), Options: options, Reserved: ownOptions, Elements: elements, Results: resultsSize,
	})
	if err != nil {
		return err
	}
	answer, err := w.process.exchange(&request{Op: "load"}, loadLimit)
	switch {
	case err != nil:
		return fmt.Errorf("loading %s: %w", u.File, err)
	case answer.Mistake:
		return flowunit.Invalid(errors.New(answer.Error))
	case answer.Error != "":
		return fmt.Errorf("loading %s with %s: %s", u.File, w.process.command.Path, answer.Error)
	}
	w.process.takes = answer.Takes["call"]
	return nil
}

// ask makes a request of a ready worker. The reply is valid until the next.
func (w *worker) ask(r *request) (*reply, error) {
	answer, err := w.process.exchange(r, w.unit.Timeout)
	if err != nil {
		w.bury()
		return nil, err
	}
	if r.Op == "call" {
		w.pause = 0
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer, nil
}

func (w *worker) bury() {
	if w.process != nil {
		w.process.stop(0)
	}
	w.process, w.retry, w.pause = nil, time.Now().Add(w.pause), min(max(2*w.pause, firstPause), longestPause)
}

// close gives the interpreter time to flush its files and run its exit hooks.
func (w *worker) close() {
	if w.process != nil {
		w.process.stop(5 * time.Second)
		w.process = nil
	}
}
