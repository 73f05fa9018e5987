package gate

import (
	"errors"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[repeat](flowunit.Spec{
		Name: "repeat", Kind: flowunit.Stream, Concurrent: true, SeesErrors: true,
		Help: "Gives each frame that was not looked at the objects of the last one that was.",
	})
}

type repeat struct {
	In  flowunit.In[*media.Objects]  `port:"objects"`
	Out flowunit.Out[*media.Objects] `port:"objects"`
}

func (u *repeat) Start(*stream.Stream) (flowunit.Processor, error) { return &memory{unit: u}, nil }

// memory is the state of one stream.
type memory struct {
	unit   *repeat
	last   *media.Objects
	failed bool // an item since last, which may have been the look that the gate compares with
}

func (m *memory) Process(item flowunit.Item) error {
	if err := item.Err(); err != nil {
		m.failed = true
		return err
	}
	objects := m.unit.In.Get(item)
	if objects.Basis == media.Detected {
		m.last, m.failed = objects, false
		m.unit.Out.Forward(item, m.unit.In)
		return nil
	}
	if m.last == nil || m.failed && (m.last.Width != objects.Width || m.last.Height != objects.Height) {
		return errors.New("there are no objects to repeat, since the last look failed or gave no result")
	}
	again := &media.Objects{Width: m.last.Width, Height: m.last.Height, List: m.last.List, Basis: objects.Basis, Labels: m.last.Labels}
	if m.failed {
		again.Basis = media.Skipped
	}
	m.unit.Out.Put(item, again)
	return nil
}
