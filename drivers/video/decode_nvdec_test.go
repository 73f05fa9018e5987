package video_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device/cpu"
	_ "github.com/frameloom/frameloom/drivers/image"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// peek shows a function each value of a stream in order, where it lies.
type peek[T any] struct {
	In flowunit.In[T] `device:"any"`

	mu   sync.Mutex
	look func(flowunit.Item, T)
}

func (p *peek[T]) Start(*stream.Stream) (flowunit.Processor, error) { return p, nil }
func (p *peek[T]) End(flowunit.Item) error                          { return nil }

func (p *peek[T]) Process(item flowunit.Item) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.look(item, p.In.Get(item))
	return nil
}

// peekAt runs a graph that must give no warning, shows look one node's output, and returns the metrics' bytes for each route, such as "cpu>cuda:0".
func peekAt[T any](t *testing.T, g *graphs.Graph, node string, look func(flowunit.Item, T)) map[string]int {
	t.Helper()
	cudatest.Load(t)
	g.AddValue("peek", flowunit.Spec{Kind: flowunit.Stream}, &peek[T]{look: look})
	g.Connect(node + " -> peek")
	var log fixture.Log
	engine := frameloom.NewEngine(frameloom.Options{Workers: 2, Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	defer engine.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run, err := engine.Start(ctx, videotest.Plan(t, g), nil)
	if err == nil {
		err = run.Wait()
	}
	families, gathering := engine.Metrics().Gather()
	if err != nil || gathering != nil || log.String() != "" {
		t.Fatal(err, gathering, log.String())
	}
	routes := map[string]int{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if labels := metric.GetLabel(); family.GetName() == "frameloom_device_copy_bytes_total" {
				routes[labels[0].GetValue()+">"+labels[1].GetValue()] = int(metric.GetCounter().GetValue())
			}
		}
	}
	return routes
}

// pictureIn returns the number of the stand-in's picture that every sample of a frame is from, left and top pixels in.
func pictureIn(frame *media.Frame, left, top int) (int, error) {
	copied, event, err := frame.CopyTo(cpu.New())
	if err != nil {
		return 0, err
	}
	defer copied.Release()
	if err := event.Wait(context.Background()); err != nil {
		return 0, err
	}
	f, picture := copied.(*media.Frame), 0
	sample := func(row []byte, x int) int {
		if f.Format.Depth > 8 {
			return int(row[2*x]) | int(row[2*x+1])<<8
		}
		return int(row[x])
	}
	for picture < 250 && cudatest.Sample(picture, 0, left, top, f.Format.Depth) != sample(f.Row(0, 0), 0) {
		picture++
	}
	for i := range f.Planes {
		if i == 1 {
			left, top = left>>f.Format.ShiftX, top>>f.Format.ShiftY
		}
		width, height := f.PlaneSize(i)
		for y := range height {
			row := f.Row(i, y)
			for x := range width {
				if got, want := sample(row, x), cudatest.Sample(picture, i, left+x, top+y, f.Format.Depth); got != want {
					return 0, fmt.Errorf("plane %d has %d at %d,%d, want %d", i, got, x, y, want)
				}
			}
		}
	}
	return picture, nil
}

// shownOrder returns, for each frame, the place of its packet in the file.
func shownOrder(t *testing.T, path string) []int {
	var times, order []int
	for i, text := range strings.Fields(string(fixture.Output(t, "ffprobe", "-v", "error", "-show_entries", "packet=pts", "-of", "default=nw=1:nk=1", path))) {
		pts, err := strconv.Atoi(text)
		if err != nil {
			t.Fatal(err)
		}
		times, order = append(times, pts), append(order, i)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	return order
}

func describe(item flowunit.Item, f *media.Frame) string {
	return fmt.Sprintf("%d at %v: %dx%d %+v %+v %v", item.Stamp().Frame, item.Stamp().Time, f.Width, f.Height, f.Format, f.Orientation, f.PixelAspect)
}

func TestNVDECGivesPlanarFramesOnTheGPU(t *testing.T) {
	const some, hevc = moving + "-frames:v 30 ", "-c:v libx265 -x265-params log-level=none "
	clip := func(name, arguments string) string { return videotest.Clip(t, name, arguments) }
	for name, c := range map[string]struct {
		path      string
		fps       float64
		left, top int
	}{
		"1080p":        {path: clip("a.mp4", "-f lavfi -i testsrc2=s=1920x1080 -frames:v 4 -preset veryfast -vf setparams=colorspace=bt709")},
		"B-frames":     {path: clip("a.mp4", some+"-x264-params b-adapt=0 -g 12")},
		"sampled":      {path: clip("a.mp4", some+"-bf 0"), fps: 5},
		"tagged":       {path: clip("a.mp4", some+"-vf setparams=colorspace=bt2020nc:range=pc,setsar=4/3")},
		"turned":       {path: clip("a.mp4", "-display_rotation 90 -display_hflip -i "+clip("a.mp4", some)+" -c copy")},
		"cropped":      {path: clip("a.mp4", some+"-x264-params crop-rect=6,4,2,8"), left: 6, top: 4},
		"interlaced":   {path: clip("a.mp4", some+"-flags +ildct+ilme")},
		"10 bits":      {path: clip("a.mp4", some+hevc+"-pix_fmt yuv420p10le")},
		"12 bits":      {path: clip("a.mp4", some+hevc+"-pix_fmt yuv420p12le")},
		"4:4:4":        {path: clip("a.mp4", some+hevc+"-pix_fmt yuv444p")},
		"4:4:4 of 10":  {path: clip("a.mp4", some+hevc+"-pix_fmt yuv444p10le")},
		"VP9":          {path: clip("a.webm", some+"-deadline realtime -s 130x98")},
		"AV1":          {path: clip("a.mkv", some+"-c:v libsvtav1 -preset 12 -svtav1-params pred-struct=1")},
		"MPEG-2":       {path: clip("a.mkv", some+"-c:v mpeg2video -bf 2 -s 136x104")},
		"MPEG-4":       {path: clip("a.mp4", some+"-c:v mpeg4 -s 136x104")},
		"sampled MPEG": {path: clip("a.mp4", some+"-c:v mpeg4 -g 100"), fps: 5},
	} {
		t.Run(name, func(t *testing.T) {
			var got, want []string
			order := shownOrder(t, c.path)
			peekAt(t, decodingOn("cpu", c.fps, c.path), "decode", func(item flowunit.Item, f *media.Frame) {
				want = append(want, fmt.Sprintln(describe(item, f), "cuda:0", order[item.Stamp().Frame], nil))
			})
			peekAt(t, decodingOn("cuda:0", c.fps, c.path), "decode", func(item flowunit.Item, f *media.Frame) {
				picture, err := pictureIn(f, c.left, c.top)
				got = append(got, fmt.Sprintln(describe(item, f), f.Device().Name(), picture, err))
			})
			if len(want) < 4 || !slices.Equal(got, want) {
				t.Errorf("got\n%v\nwant\n%v", got, want)
			}
		})
	}
}

func TestTwoGPUsShareTheStreamsAndNoFrameCrossesTheBus(t *testing.T) {
	cudatest.Load(t)
	const frames = 20
	arguments := fmt.Sprint("-f lavfi -i testsrc2=s=640x360 -preset ultrafast -frames:v ", frames)
	g := decodingOn("cuda", 0, videotest.Clip(t, "a.mp4", arguments), videotest.Clip(t, "b.mp4", arguments))
	g.Add("tensor", "to_tensor").With("width", 64).With("height", 64)
	g.Connect("decode -> tensor")
	crossed, mapped := cudatest.Crossed(), cudatest.Calls("cuvidMapVideoFrame64")
	counts, pairs := map[string]int{}, map[[2]string]bool{}
	routes := peekAt(t, g, "tensor", func(item flowunit.Item, tensors *media.Tensors) {
		counts[tensors.Device().Name()]++
		pairs[[2]string{item.Source().Name, tensors.Device().Name()}] = true
	})
	if len(routes) != 0 || len(pairs) != 2 || !maps.Equal(counts, map[string]int{"cuda:0": frames, "cuda:1": frames}) {
		t.Errorf("the streams went to %v, as %v, with the copies %v", pairs, counts, routes)
	}
	// The metrics leave out what a unit copies by itself.
	crossed, mapped = cudatest.Crossed()-crossed, cudatest.Calls("cuvidMapVideoFrame64")-mapped
	if mapped != 2*frames || crossed == 0 || crossed > 1024*mapped {
		t.Errorf("%d bytes crossed the bus for %d frames, which need only their kernels' arguments", crossed, mapped)
	}
}
