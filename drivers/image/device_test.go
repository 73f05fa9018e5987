package image_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// peek shows a function each value where it lies.
type peek[T any] struct {
	In flowunit.In[T] `device:"any"`

	mu   sync.Mutex
	look func(flowunit.Item, T)
}

func (p *peek[T]) Process(item flowunit.Item) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.look(item, p.In.Get(item))
	return nil
}

func peekAt[T any](g *graphs.Graph, node string, look func(flowunit.Item, T)) {
	g.AddValue("peek_"+node, flowunit.Spec{}, &peek[T]{look: look})
	g.Connect(node + " -> peek_" + node)
}

// copied runs a graph that must not fail, and returns the metrics' bytes for each route, such as "cpu>opencl:0".
func copied(t *testing.T, g *graphs.Graph, options frameloom.Options) map[string]int {
	t.Helper()
	devicetest.OpenCL(t)
	options.Log = slog.New(slog.DiscardHandler)
	engine := frameloom.NewEngine(options)
	defer engine.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run, err := engine.Start(ctx, videotest.Plan(t, g), func(err *stream.Error) { t.Error(err) })
	if err == nil {
		err = run.Wait()
	}
	families, gathering := engine.Metrics().Gather()
	if err != nil || gathering != nil {
		t.Fatal(err, gathering)
	}
	routes := map[string]int{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			switch labels := metric.GetLabel(); family.GetName() {
			case "frameloom_device_copy_bytes_total":
				routes[labels[0].GetValue()+">"+labels[1].GetValue()] = int(metric.GetCounter().GetValue())
			case "frameloom_device_memory_bytes":
				if held := metric.GetGauge().GetValue(); held != 0 {
					t.Errorf("%v bytes of %v are still in use", held, labels)
				}
			}
		}
	}
	return routes
}

func addTensor(g *graphs.Graph, name string, on ...string) {
	node := g.Add(name, "to_tensor").With("width", 97).With("height", 65).With("resize", "centre")
	if on != nil {
		node.Set("device", on)
	}
}

func TestAFrameIsUploadedOnceAndNothingComesBack(t *testing.T) {
	g := videotest.Decoding(0, videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 6"))
	videotest.Find(g, nil, box(31, 41, 40, 20), box(2, 2, 9, 9))
	addTensor(g, "whole", "opencl:0")
	g.Add("crops", "crops").Set("device", "opencl:0")
	g.Add("rotate", "rotate").With("degrees", 90)
	addTensor(g, "parts")
	g.Connect("decode -> whole", "decode -> crops -> rotate -> parts", "find -> crops")
	var frameBytes, parts int
	peekAt(g, "decode", func(_ flowunit.Item, frame *media.Frame) { frameBytes += frame.Size() })
	peekAt(g, "whole", func(flowunit.Item, *media.Tensors) {})
	peekAt(g, "parts", func(_ flowunit.Item, tensors *media.Tensors) {
		if tensors.Device().Name() == "opencl:0" {
			parts++
		}
	})
	got := copied(t, g, frameloom.Options{})
	if want := map[string]int{"cpu>opencl:0": frameBytes}; !maps.Equal(got, want) || parts != 12 {
		t.Errorf("copied %v, want %v; %d of 12 crops became tensors on the device", got, want, parts)
	}
}

func TestAStreamStaysOnOneOfTwoDevices(t *testing.T) {
	g := videotest.Decoding(0, videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 20"), videotest.Clip(t, "b.mp4", videotest.Moving+"-frames:v 20"))
	addTensor(g, "tensor", "opencl")
	g.Connect("decode -> tensor")
	pairs := map[[2]string]int{}
	peekAt(g, "tensor", func(item flowunit.Item, tensors *media.Tensors) {
		pairs[[2]string{item.Source().Name, tensors.Device().Name()}]++
	})
	if got := copied(t, g, frameloom.Options{Workers: 2}); len(pairs) != 2 || len(got) != 2 || got["cpu>opencl:0"] != got["cpu>opencl:1"] {
		t.Errorf("the streams went to %v, with the copies %v", pairs, got)
	}
}

func TestAFullDeviceMakesProducersWait(t *testing.T) {
	const budget, frames = 2 << 20, 100
	g := videotest.Decoding(0, videotest.Clip(t, "a.mp4", fmt.Sprint("-f lavfi -i testsrc2=s=320x240 -frames:v ", frames)))
	addTensor(g, "tensor", "opencl:0") // the calls in flight must fit half the budget
	g.Connect("decode -> tensor")
	var count, most int64
	peekAt(g, "tensor", func(_ flowunit.Item, tensors *media.Tensors) {
		time.Sleep(2 * time.Millisecond)
		count, most = count+1, max(most, tensors.Device().InUse())
	})
	if got := copied(t, g, frameloom.Options{DeviceMemory: budget}); count != frames || most > budget || got["cpu>opencl:0"] < 4*budget {
		t.Errorf("%d frames came, with up to %d bytes in use and the copies %v", count, most, got)
	}
}

func TestADeviceAgreesWithTheCPUOnRealFramesAndTheirCrops(t *testing.T) {
	paths := []string{fixture.FFmpeg(t, t.TempDir()+"/real.mkv", "-i", fixture.Data(t, "video/highway-1080p.mp4"), "-frames:v", "3", "-vf", "scale=767:431", "-c:v", "ffv1")}
	for _, name := range []string{"exif2.jpg", "exif6.jpg", "exif7.jpg"} {
		paths = append(paths, videotest.Turned(t)[name])
	}
	run := func(on string) map[string][]float64 {
		g := videotest.Decoding(0, paths...)
		videotest.Find(g, nil, box(31, 41, 40, 20), box(2, 2, 9, 9), box(999, 0, 9, 9), box(60, 51, 900, 900))
		g.Add("crops", "crops").Set("device", on)
		addTensor(g, "whole", on)
		addTensor(g, "parts", on)
		addTensor(g, "fetched", "cpu")
		g.Add("scaled", "resize").With("width", 50)
		addTensor(g, "opencv", "cpu")
		g.Connect("decode -> whole", "decode -> crops -> parts", "find -> crops", "crops -> fetched", "crops -> scaled -> opencv")
		var mu sync.Mutex
		all := map[string][]float64{}
		for _, node := range []string{"whole", "parts", "fetched", "opencv"} {
			peekAt(g, node, func(item flowunit.Item, tensors *media.Tensors) {
				mu.Lock()
				defer mu.Unlock()
				all[fmt.Sprint(node, " ", item.Source().Name, item.Stamp().Frame, item.Stamp().Part)] = devicetest.Values(t, tensors.List[0])
			})
		}
		copied(t, g, frameloom.Options{})
		return all
	}
	got, want := run("opencl:0"), run("cpu")
	if len(got) != 6*(1+3*3) || len(got) != len(want) {
		t.Fatalf("there are %d tensors, and %d on the CPU", len(got), len(want))
	}
	for name, values := range want {
		for i, value := range values {
			if !(math.Abs(got[name][i]-value) <= 0.1) {
				t.Fatalf("%s: value %d is %v, want %v", name, i, got[name][i], value)
			}
		}
	}
}
