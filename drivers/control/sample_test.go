package control_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/videotest"
)

// timing gives each item its value as its time in milliseconds.
type timing struct {
	In  flowunit.In[int]
	Out flowunit.Out[int]
}

func (u *timing) Process(item flowunit.Item) error {
	item.SetStamp(item.Lineage().Index, time.Duration(u.In.Get(item))*time.Millisecond)
	u.Out.Forward(item, u.In)
	return nil
}

// halves expands n to n and n+1.
type halves struct {
	In  flowunit.In[int]
	Out flowunit.Out[int]
}

func (u *halves) Process(item flowunit.Item) error {
	u.Out.Put(item, u.In.Get(item))
	u.Out.Put(item, u.In.Get(item)+1)
	return nil
}

// timed returns a graph in which "time" gives the times, and "parts" expands them.
func timed(streams []string, times ...int) *graphs.Graph {
	g := new(graphs.Graph)
	videotest.Feed(g, streams, times...)
	g.AddValue("time", flowunit.Spec{}, &timing{})
	g.AddValue("parts", flowunit.Spec{Kind: flowunit.Expand}, &halves{})
	g.Connect("feed -> time -> parts")
	return g
}

func TestSample(t *testing.T) {
	for name, c := range map[string]struct {
		after, option string
		n             int
		times         []int
		want          string
	}{
		"every":           {"time", "every", 3, []int{0, 1, 2, 3, 4, 5, 6}, "[0 3 6]"},
		"every part":      {"parts", "every", 3, []int{0, 10, 20, 30}, "[0 11 30]"},
		"parts together":  {"parts", "fps", 10, []int{0, 50, 100, 100, 150}, "[0 1 100 101]"},
		"repeats":         {"time", "fps", 10, []int{0, 0, 0, 100, 100, 200}, "[0 100 200]"},
		"a pause":         {"time", "fps", 10, []int{0, 5000, 5040, 5080, 5120}, "[0 5000 5120]"},
		"a jump back":     {"time", "fps", 10, []int{9000, 9050, 9100, 10, 60, 110, 160}, "[9000 9100 60 160]"},
		"times before 0":  {"time", "fps", 10, []int{-200, -150, -100, -50, 0}, "[-200 -100 0]"},
		"a slower source": {"time", "fps", 100, []int{0, 40, 80}, "[0 40 80]"},
	} {
		t.Run(name, func(t *testing.T) {
			g := timed([]string{"a"}, c.times...)
			g.Add("sample", "sample").With(c.option, c.n)
			g.Connect(c.after + " -> sample")
			gives(t, g, map[string]string{"sample": c.want})
		})
	}
}

func TestSampleCountsEachSourceByItself(t *testing.T) {
	g := timed([]string{"a", "b", "c"}, 7, 8, 9)
	g.Add("sample", "sample").With("every", 4)
	g.Connect("time -> sample")
	gives(t, g, map[string]string{"sample": "[7 7 7]"})
}

func TestSampleDoesNotDrift(t *testing.T) {
	var times, want []int
	for frame := range 3000 {
		times = append(times, frame*40)
	}
	for pick := range 120 * 7 {
		want = append(want, 40*int(math.Ceil(float64(pick)*25/7)))
	}
	g := timed([]string{"a"}, times...)
	g.Add("sample", "sample").With("fps", 7)
	g.Connect("time -> sample")
	gives(t, g, map[string]string{"sample": fmt.Sprint(want)})
}
