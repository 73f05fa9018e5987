package record

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// job is the making of a file, as far as it takes to know that there will be one.
type job struct {
	begun time.Time
	// path, which is empty after a failure, may be read once done is closed.
	path string
	done chan struct{}
}

func newJob() *job { return &job{begun: time.Now(), done: make(chan struct{})} }

func (j *job) over() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// stuck reports whether events have ceased to wait for the job.
func (j *job) stuck() bool { return !j.over() && time.Since(j.begun) > patience }

// relay passes a stream's events on in order, each once its file's path is known. The
// engine holds them meanwhile, so that the nodes before this one do not wait.
type relay struct {
	in     flowunit.In[*media.Events]
	out    flowunit.Out[*media.Events]
	set    func(e *media.Event, path string)
	report func(error)

	held    []heldEvents
	polling bool
}

type heldEvents struct {
	item flowunit.Item
	job  *job
	// begin is asked until it says that it has begun. It then gives the job, or nil if there will be no file.
	begin func() (_ *job, begun bool)
}

// process handles a call: new events go to take, which holds them if they need a file.
func (r *relay) process(item flowunit.Item, take func(flowunit.Item, *media.Events) heldEvents) error {
	if item.Rescheduled() {
		r.polling = false
	} else if events := r.in.Get(item); len(events.List) == 0 {
		r.out.Forward(item, r.in)
	} else {
		held := take(item, events)
		held.item = item
		r.held = append(r.held, held)
		item.Hold()
	}
	if r.pass(); len(r.held) > 0 && !r.polling {
		r.polling = true
		item.Reschedule(pollTime)
	}
	return nil
}

const pollTime = 2 * time.Millisecond

// pass finishes the items at the front that need wait no longer.
func (r *relay) pass() {
	for ; len(r.held) > 0; r.held = r.held[1:] {
		h := &r.held[0]
		if h.begin != nil {
			var begun bool
			if h.job, begun = h.begin(); !begun {
				return
			}
			h.begin = nil
		}
		path := ""
		switch {
		case h.job == nil:
		case h.job.over():
			path = h.job.path
		case h.job.stuck():
			r.report(errStuck)
		default:
			return
		}
		events := r.in.Get(h.item).Clone()
		for i := range events.List {
			r.set(&events.List[i], path)
		}
		r.out.Put(h.item, events)
		h.item.Finish()
	}
}

// End waits for the last files, since a graph that is closing reschedules nothing.
func (r *relay) End(flowunit.Item) error {
	for r.pass(); len(r.held) > 0; r.pass() {
		time.Sleep(pollTime)
	}
	return nil
}
