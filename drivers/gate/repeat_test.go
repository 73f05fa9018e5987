package gate

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// model fails some frames, and in the others finds one object, whose class is the frame's number.
type model struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]
	fails   []int64
}

func (m *model) Process(item flowunit.Item) error {
	if slices.Contains(m.fails, item.Stamp().Frame) {
		return errors.New("out of memory")
	}
	width, height := m.Frames.Get(item).Upright()
	m.Objects.Put(item, &media.Objects{Width: width, Height: height, List: []media.Object{{Class: int(item.Stamp().Frame)}}})
	return nil
}

func TestEachFrameHasTheObjectsOfTheLastLook(t *testing.T) {
	// It is looked at in frames 0, 3 and 6, and is wider from frame 6.
	const picture = "-f lavfi -i color=gray:s=%dx64:r=25 -frames:v %d -c:v libx264 -bf 0"
	clip := videotest.Join(t, videotest.Clip(t, "a.h264", fmt.Sprintf(picture, 64, 6)), videotest.Clip(t, "b.h264", fmt.Sprintf(picture, 96, 2)))
	for want, fails := range map[string][]int64{
		"0L0 1.0 2.0 3L3 4.3 5.3 6L6 7.6 ": nil,
		"3L3 4.3 5.3 6L6 7.6 ":             {0},
		"0L0 1.0 2.0 4-0 5-0 6L6 7.6 ":     {3},
		"0L0 1.0 2.0 3L3 4.3 5.3 ":         {6},
	} {
		g := videotest.Decoding(0, clip)
		g.Add("gate", "gate").With("motion", true).With("refresh", "110ms")
		g.Add("look", "look")
		g.AddValue("model", flowunit.Spec{}, &model{fails: fails})
		g.Add("repeat", "repeat")
		g.Connect("decode -> gate -> look", "decode -> look", "look.no -> repeat", "look.yes -> model -> repeat")
		got := ""
		plan := observed(t, g, "repeat", func(item flowunit.Item, objects *media.Objects) {
			got += fmt.Sprintf("%d%c%d ", item.Stamp().Frame, "L-."[objects.Basis], objects.List[0].Class)
		})
		if outcome := (videotest.Runner{}).Run(t, plan); got != want || len(outcome.Errors) != 8-len(want)/4 {
			t.Errorf("failing %v: got %q and %v, want %q", fails, got, outcome.Errors, want)
		}
	}
}

func observed(t *testing.T, g *graphs.Graph, output string, see func(flowunit.Item, *media.Objects)) *graphs.Plan {
	plan := videotest.Plan(t, g)
	videotest.Observe(t, plan, output, frameloom.Observer[*media.Objects]{Item: see})
	return plan
}
