package python

import (
	"cmp"
	"errors"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// instance is one stream's value of the user's class. It stays with its worker.
type instance struct {
	*worker
	source *stream.Stream
	number int64
	// home is the process that holds it. blamed says that this stream has had an error for that one's death.
	home   *process
	blamed bool
}

var errStateLost = errors.New("this stream's instance was lost when its Python process died")

func (u *unit) Start(s *stream.Stream) (flowunit.Processor, error) {
	u.mu.Lock()
	w := slices.MinFunc(u.workers, func(a, b *worker) int { return cmp.Compare(a.streams, b.streams) })
	w.streams++
	u.mu.Unlock()
	in := &instance{worker: w, source: s, number: u.instances.Add(1)}
	w.turn.Lock()
	err := in.create()
	w.turn.Unlock()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *instance) alive() bool { return in.home != nil && in.home == in.process }

func (in *instance) create() error {
	if err := in.ready(); err != nil {
		return err
	}
	_, err := in.ask(&request{Op: "start", Instance: in.number, Info: &info{Source: in.source.Name, Basis: media.Detected.String()}})
	if err == nil {
		in.home, in.blamed = in.process, false
	}
	return err
}

func (in *instance) Process(item flowunit.Item) error {
	in.turn.Lock()
	defer in.turn.Unlock()
	err := in.ready()
	if err == nil && !in.alive() {
		if !in.blamed && !in.source.Live { // a file's results must not pass for whole
			in.blamed = true
			return errStateLost
		}
		in.unit.node.Log.Warn("a new instance of "+in.unit.Class+" takes over, without the old one's state", "source", in.source.Name, "node", in.unit.node.Name)
		err = in.create()
	}
	if err == nil {
		err = in.unit.call(in.worker, item, in.number)
	}
	in.blamed = !in.alive()
	return in.unit.judge(in.source.Name, in.worker, err)
}

func (in *instance) End(item flowunit.Item) error {
	in.turn.Lock()
	defer in.turn.Unlock()
	if !in.alive() {
		if in.blamed {
			return nil
		}
		return errStateLost
	}
	in.home = nil
	_, err := in.ask(&request{Op: "end", Instance: in.number, Info: infoOf(item)})
	return err
}

func (in *instance) Close() error {
	in.unit.mu.Lock()
	in.streams--
	in.unit.mu.Unlock()
	in.turn.Lock()
	defer in.turn.Unlock()
	if in.alive() {
		_, _ = in.ask(&request{Op: "drop", Instance: in.number}) // if the process has died, so has the instance
	}
	return nil
}
