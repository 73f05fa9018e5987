package wall

import (
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/jsonline"
	"github.com/frameloom/frameloom/media"
)

// The units here run on the scheduler's workers, so none of them waits, or does much.

// counter keeps the cameras' rates.
type counter struct {
	In   flowunit.In[any] `device:"any"`
	wall *Wall
}

func (u *counter) Open(node *flowunit.Node) error {
	u.wall.gauge.workers.Store(int64(node.Workers))
	return nil
}

func (u *counter) Process(item flowunit.Item) error {
	if source := item.Source(); source.Live {
		u.wall.feeds.count(source.Name, time.Now())
	}
	return nil
}

// reporter gives objects to those who listen for results.
type reporter struct {
	Objects flowunit.In[*media.Objects]
	wall    *Wall
}

func (u *reporter) Process(item flowunit.Item) error {
	u.wall.results.tell(item.Source().Name, func() any { return jsonline.Of(item, u.Objects.Get(item)) })
	return nil
}

// tap hands the frames that are wanted to a painter.
type tap struct {
	wall    *Wall
	node    *flowunit.Node
	pending sync.WaitGroup
}

func (u *tap) Open(node *flowunit.Node) error {
	u.node = node
	return nil
}

// Close waits, so that no frame outlives its graph.
func (u *tap) Close() error {
	u.pending.Wait()
	return nil
}

func (u *tap) offer(item flowunit.Item, frames flowunit.In[*media.Frame], objects *media.Objects) {
	order, ok := u.wall.feeds.order(item.Source().Name, u.node.Workers, time.Now())
	if !ok {
		return
	}
	frame := frames.Keep(item)
	shown := media.Objects{Width: objects.Width, Height: objects.Height}
	if shown.Width == 0 {
		shown.Width, shown.Height = frame.Get().Upright()
	}
	for _, object := range objects.List[:min(len(objects.List), mostBoxes)] {
		object.Embedding = nil
		shown.List = append(shown.List, object)
	}
	line := jsonline.Of(item, &shown)
	u.pending.Go(func() { u.wall.paint(order, u.node.Device, frame, line) })
}

type plainTap struct {
	Frames flowunit.In[*media.Frame] `device:"any"`
	tap
}

func (u *plainTap) Process(item flowunit.Item) error {
	u.offer(item, u.Frames, &media.Objects{})
	return nil
}

type boxedTap struct {
	Frames  flowunit.In[*media.Frame] `device:"any"`
	Objects flowunit.In[*media.Objects]
	tap
}

func (u *boxedTap) Process(item flowunit.Item) error {
	u.offer(item, u.Frames, u.Objects.Get(item))
	return nil
}
