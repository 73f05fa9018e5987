package unittest_test

import (
	"context"
	"fmt"
	"image"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeTest notes failures instead of failing.
type fakeTest struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (*fakeTest) Helper()                  {}
func (*fakeTest) Output() io.Writer        { return io.Discard }
func (*fakeTest) Context() context.Context { return context.Background() }
func (f *fakeTest) Cleanup(do func())      { f.cleanups = append(f.cleanups, do) }

func (f *fakeTest) Errorf(format string, args ...any) {
	f.failures = append(f.failures, fmt.Sprintf(format, args...))
}

func (f *fakeTest) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	runtime.Goexit()
}

func (f *fakeTest) end() {
	for _, do := range slices.Backward(f.cleanups) {
		do()
	}
}

// fails runs a test that must fail once, with a message that has all the texts. With none, it must pass.
func fails(t *testing.T, test func(testing.TB), texts ...string) {
	t.Helper()
	fake, done := &fakeTest{}, make(chan struct{})
	go func() {
		defer close(done)
		defer fake.end()
		test(fake)
	}()
	<-done
	if len(fake.failures) != min(1, len(texts)) || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(fake.failures[0], text) }) {
		t.Errorf("failed with %q, want %q", fake.failures, texts)
	}
}

// scripted is a unit of any kind but collapse, which does what a test says.
type scripted[T any] struct {
	In  flowunit.In[T]
	Out flowunit.Out[T]

	do func(*scripted[T], flowunit.Item)
}

func (s *scripted[T]) Start(*stream.Stream) (flowunit.Processor, error) { return s, nil }

func (s *scripted[T]) Process(item flowunit.Item) error {
	s.do(s, item)
	return nil
}

func doing[T any](kind flowunit.Kind, input T, do func(*scripted[T], flowunit.Item)) func(testing.TB) {
	return func(t testing.TB) {
		unittest.Of(t, flowunit.Spec{Kind: kind}, &scripted[T]{do: do}).Run(unittest.In("in", input))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFrame() *media.Frame {
	return must(media.FrameOf(cpu.New(), image.NewGray(image.Rect(0, 0, 8, 8))))
}

// catchesWrite checks that a write passes through Writable, and is caught through Get.
func catchesWrite[T any](t *testing.T, input T, write func(T), path string) {
	t.Helper()
	fails(t, doing(flowunit.Map, input, func(u *scripted[T], item flowunit.Item) {
		own := must(u.In.Writable(item))
		write(own)
		u.Out.Put(item, own)
	}))
	fails(t, doing(flowunit.Map, input, func(u *scripted[T], item flowunit.Item) {
		write(u.In.Get(item))
		item.Skip()
	}), "wrote to input 0 of in", path, "Writable")
}

type ring struct {
	next   *ring
	counts map[string]int
}

func (r *ring) Clone() *ring { return &ring{counts: map[string]int{}} }

func TestWritesToSharedInputsAreCaught(t *testing.T) {
	catchesWrite(t, newFrame(), func(f *media.Frame) { f.Row(2, 7)[7]++ }, ".Planes[2].Memory.Bytes")
	catchesWrite(t, newFrame(), func(f *media.Frame) { f.Orientation.FlipX = true }, ".Orientation.FlipX")
	catchesWrite(t, newFrame(), func(f *media.Frame) { must(f.Image()).(*image.RGBA).Pix[0]++ }, ".Image().Pix")
	tensors := &media.Tensors{List: []media.Tensor{must(media.NewTensor(cpu.New(), media.Float32, media.Shape{4}))}}
	catchesWrite(t, tensors, func(t *media.Tensors) { media.Values[float32](t.List[0])[3]++ }, ".List[0].Memory.Bytes")
	objects := &media.Objects{List: append(make([]media.Object, 0, 2), media.Object{Embedding: []float32{1}})}
	catchesWrite(t, objects, func(o *media.Objects) { o.List[0].Embedding[0]++ }, ".List[0].Embedding")
	catchesWrite(t, objects, func(o *media.Objects) { _ = append(o.List, media.Object{Label: "cat"}) }, ".List[1].Label")
	catchesWrite(t, objects, func(o *media.Objects) { o.List = o.List[:0] }, ".List.")
	loop := &ring{counts: map[string]int{"a": 1, "b": 2, "c": 3}}
	loop.next = loop
	catchesWrite(t, loop, func(r *ring) { r.counts["b"]++ }, ".counts[b]")
}

func TestBrokenCountRulesAreCaught(t *testing.T) {
	type unit = *scripted[int]
	twice := func(u unit, item flowunit.Item) { u.Out.Put(item, 1); u.Out.Put(item, 2) }
	fails(t, doing(flowunit.Map, 1, twice), "count rule", "gave 2 results", "FreeStream")
	fails(t, doing(flowunit.FreeStream, 1, twice))
	fails(t, doing(flowunit.Map, 1, func(unit, flowunit.Item) {}), "count rule", "gave 0 results", "Skip")
	fails(t, doing(flowunit.Condition, 1, func(unit, flowunit.Item) {}), "count rule", "exactly one branch")
	fails(t, doing(flowunit.Stream, 1, func(_ unit, item flowunit.Item) { item.Hold() }), "count rule", "still held 1", "Finish")
	fails(t, doing(flowunit.Map, 1, func(unit, flowunit.Item) { panic("oh") }), "panicked", "oh")
}

func TestLeaksAreCaught(t *testing.T) {
	type unit = *scripted[*media.Frame]
	fails(t, doing(flowunit.FreeStream, newFrame(), func(u unit, item flowunit.Item) { u.In.Keep(item) }), "still keeps input 0 of in", "Release")
	fails(t, doing(flowunit.FreeStream, 1, func(u *scripted[int], item flowunit.Item) { u.In.Keep(item) }), "still keeps input 0 of in")
	fails(t, doing(flowunit.FreeStream, newFrame(), func(u unit, item flowunit.Item) {
		kept := u.In.Keep(item)
		u.Out.Put(item, kept.Get())
		kept.Release()
	}))
	fails(t, doing(flowunit.FreeStream, newFrame(), func(u unit, item flowunit.Item) {
		kept := u.In.Keep(item)
		kept.Release()
		kept.Get()
	}), "too late")
	fails(t, doing(flowunit.FreeStream, newFrame(), func(_ unit, item flowunit.Item) { must(item.Node().Device.Alloc(64)) }), "leaked 64 bytes on cpu", "Put or Release")
}

func TestMistakesInATestAreNamed(t *testing.T) {
	run := func(unit string, inputs ...unittest.Input) func(testing.TB) {
		return func(t testing.TB) { unittest.Named(t, unit).Run(inputs...) }
	}
	fails(t, run("divid"), "divide")
	fails(t, run("divide"), "nothing is connected")
	fails(t, run("divide", unittest.In("inn", newFrame())), `no input "inn"`)
	fails(t, run("divide", unittest.In("in", "one")), "different types")
	fails(t, run("divide", unittest.In[*media.Frame]("in", nil)), "input 0 of in is nil")
	fails(t, run("add", unittest.In("a", 1, 2), unittest.In("b", 1)), "needs 2 values, but b has 1")
	fails(t, run("add", unittest.Parts("a", []int{1}), unittest.In("b", 1)), "Parts")
	fails(t, func(t testing.TB) { unittest.Out[int](unittest.Named(t, "divide").Run(unittest.In("", 2)), "sum") }, `no output "sum"`)
	fails(t, func(t testing.TB) { unittest.Out[string](unittest.Named(t, "divide").Run(unittest.In("", 2)), "") }, "int, not a string")
	if _, err := unittest.Named(t, "divide").With("by", 0).Try(unittest.In("", 1)); err == nil || !strings.Contains(err.Error(), "by") {
		t.Errorf("got %v", err)
	}
}
