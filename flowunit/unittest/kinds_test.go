package unittest_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func same(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := fmt.Sprintln(got...); text != want+"\n" {
		t.Errorf("got %swant %s", text, want)
	}
}

type add struct {
	A, B flowunit.In[int]
	Sum  flowunit.Out[string]
}

func (u *add) Process(item flowunit.Item) error {
	u.Sum.Put(item, fmt.Sprint(u.A.All(item), "+", u.B.All(item)))
	return nil
}

func (u *add) End(item flowunit.Item) error {
	u.Sum.Put(item, fmt.Sprint("left", u.A.All(item), item.Err()))
	return nil
}

func init() { flowunit.Register[add](flowunit.Spec{Name: "add"}) }

func TestAJoinAndAWhen(t *testing.T) {
	out := unittest.Out[string](unittest.Named(t, "add").Run(unittest.In("a", 1, 2), unittest.In("b", 3, 4)), "")
	same(t, "[[1]+[3] [2]+[4]] 1 40ms", out.Values, out.Stamps[1].Frame, out.Stamps[1].Time)
	got := unittest.Named(t, "add").Set("when", "require(a, 3) and all(b)").Run(unittest.In("a", 1, 2, 3, 4, 5, 6, 7), unittest.In("b", 8, 9))
	out = unittest.Out[string](got, "sum")
	same(t, "[[1 2 3]+[8 9] [4 5 6]+[] left[7] <nil>] [] []", out.Values, out.Skips, got.Errors)
}

type counter struct {
	Out flowunit.Out[int64]
	end int64
}

func (*counter) List() ([]*stream.Stream, error)                    { return []*stream.Stream{{Name: "a"}}, nil }
func (c *counter) Start(*stream.Stream) (flowunit.Processor, error) { return c, nil }

func (c *counter) Process(item flowunit.Item) error {
	if item.Stamp().Frame == c.end {
		return io.EOF
	}
	c.Out.Put(item, item.Stamp().Frame)
	return nil
}

func TestSources(t *testing.T) {
	source := flowunit.Spec{Kind: flowunit.Source}
	same(t, "[0 1 2]", unittest.Out[int64](unittest.Of(t, source, &counter{end: 3}).Run(), "").Values)
	got := unittest.Of(t, source, &counter{end: -1}).StopAfter(4).Run()
	same(t, "[0 1 2 3] []", unittest.Out[int64](got, "").Values, got.Errors)
}

func TestAStreamUnitSeesItsStreamAndMayEndIt(t *testing.T) {
	got := unittest.Of(t, flowunit.Spec{Kind: flowunit.Stream}, &scripted[int]{do: func(u *scripted[int], item flowunit.Item) {
		switch n := u.In.Get(item); n {
		case 1:
			item.Skip()
		case 3:
			item.Fail(flowunit.Fatal(errors.New("three")))
		default:
			u.Out.Put(item, n*item.Source().Meta.(int))
		}
	}}).Stream(stream.Stream{Meta: 10}).Run(unittest.In("", 1, 2, 3, 4))
	out := unittest.Out[int](got, "")
	same(t, "[20] [0] 1", out.Values, out.Skips, len(got.Errors))
}

type deal struct {
	In  flowunit.In[int]
	Out flowunit.Outs[int]
}

func (u *deal) Process(item flowunit.Item) error {
	u.Out[u.In.Get(item)%len(u.Out)].Forward(item, u.In)
	return nil
}

func TestAConditionWithNumberedOutputs(t *testing.T) {
	got := unittest.Of(t, flowunit.Spec{Kind: flowunit.Condition}, &deal{}).Connect("out0", "out1").Run(unittest.In("", 1, 2, 3))
	even, odd := unittest.Out[int](got, "out0"), unittest.Out[int](got, "out1")
	same(t, "[2] [0 2] [1 3] [1]", even.Values, even.Skips, odd.Values, odd.Skips)
}

func TestAnExpand(t *testing.T) {
	got := unittest.Of(t, flowunit.Spec{Kind: flowunit.Expand}, &scripted[int]{do: func(u *scripted[int], item flowunit.Item) {
		n := u.In.Get(item)
		for i := range n {
			u.Out.Put(item, i)
		}
		switch n {
		case -1:
			item.Skip()
		case -2:
			item.Fail(errors.New("no"))
		}
	}}).Run(unittest.In("", 2, 0, -1, -2, 1))
	out := unittest.Out[int](got, "")
	same(t, "[[0 1] [] [] [] [0]] [2] [3] 1", out.Parts, out.Skips, out.Failed, len(got.Errors))
}

type join struct {
	A   flowunit.In[int]
	B   flowunit.In[string]
	Out flowunit.Out[string]
}

func (u *join) Collapse(whole flowunit.Item, parts []flowunit.Item) error {
	text := whole.Whole().(string)
	for _, part := range parts {
		text += fmt.Sprint(u.A.Get(part), u.B.Get(part))
	}
	u.Out.Put(whole, text)
	return nil
}

func TestACollapse(t *testing.T) {
	got := unittest.Of(t, flowunit.Spec{Kind: flowunit.Collapse}, &join{}).Run(
		unittest.Parts("a", []int{1, 2}, nil), unittest.Parts("b", []string{"x", "y"}, nil), unittest.Wholes("full:", "empty:"))
	same(t, "[full:1x2y empty:]", unittest.Out[string](got, "").Values)
}

type batches struct {
	In    flowunit.In[int]
	sizes []int
}

func (u *batches) ProcessBatch(items []flowunit.Item) error {
	u.sizes = append(u.sizes, len(items))
	return nil
}

func (*batches) Close() error { return errors.New("the disk is full") }

func TestASinkGetsFullBatches(t *testing.T) {
	sink := &batches{}
	got := unittest.Of(t, flowunit.Spec{}, sink).Set("batch", 4).Run(unittest.In("", make([]int, 10)...))
	same(t, "[4 4 2] [the disk is full (node unit)]", sink.sizes, got.Errors)
}

func TestFramesOutliveTheRun(t *testing.T) {
	input := newFrame()
	got := unittest.Of(t, flowunit.Spec{}, &scripted[*media.Frame]{do: func(u *scripted[*media.Frame], item flowunit.Item) {
		own := must(u.In.Writable(item))
		own.Row(0, 0)[0] = byte(1 + item.Stamp().Frame)
		u.Out.Put(item, own)
	}}).Run(unittest.In("", input, input, input))
	frames := unittest.Out[*media.Frame](got, "").Values
	same(t, "0 1 2 3", input.Row(0, 0)[0], frames[0].Row(0, 0)[0], frames[1].Row(0, 0)[0], frames[2].Row(0, 0)[0])
}
