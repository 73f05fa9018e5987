package python_test

import (
	"io"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
	"github.com/frameloom/frameloom/stream"
)

// repeat gives a benchmark's items, and starts its clock once Python is warm.
type repeat struct {
	Frames  flowunit.Out[*media.Frame]
	Objects flowunit.Out[*media.Objects]

	b       *testing.B
	frame   *media.Frame
	objects *media.Objects
	given   int
}

func (r *repeat) List() ([]*stream.Stream, error)                  { return []*stream.Stream{{Name: "a"}}, nil }
func (r *repeat) Start(*stream.Stream) (flowunit.Processor, error) { return r, nil }

func (r *repeat) Process(item flowunit.Item) error {
	const warm = 20
	if r.given++; r.given == warm {
		r.b.ResetTimer()
	} else if r.given == warm+r.b.N {
		r.b.StopTimer()
		return io.EOF
	}
	frame := r.frame.Like()
	for i, plane := range r.frame.Planes {
		frame.Planes[i] = media.Plane{Memory: device.Borrow(item.Device(), plane.Bytes, nil), Stride: plane.Stride}
	}
	r.Frames.Put(item, frame)
	r.Objects.Put(item, r.objects)
	return nil
}

// BenchmarkCall times a call that gets ten objects and gives them back, the engine's work included.
// With a 1080p frame, the target is 200 µs more than BenchmarkCopy.
func BenchmarkCall(b *testing.B) {
	for _, c := range [][2]string{{"objects", ""}, {"frame", ", frame"}, {"planes", ", planes"}} {
		b.Run(c[0], func(b *testing.B) {
			g := new(graphs.Graph)
			g.AddValue("source", flowunit.Spec{Kind: flowunit.Source}, &repeat{
				b: b, frame: videotest.Noise(b, cpu.New(), 1920, 1080, yuv), objects: scene(slices.Repeat([]float32{100}, 10)...),
			})
			g.Add("mine", "python").With("file", script(b, "def f(objects"+c[1]+"): return objects")).With("function", "f")
			g.Connect("source.frames -> mine")
			g.Connect("source.objects -> mine")
			videotest.Runner{}.Run(b, videotest.Plan(b, g)).Clean(b)
		})
	}
}

// BenchmarkCopy times one copy of a 1080p frame in each form.
func BenchmarkCopy(b *testing.B) {
	for name, size := range map[string]int{"frame": 1920 * 1080 * 3, "planes": 1920 * 1080 * 3 / 2} {
		b.Run(name, func(b *testing.B) {
			from, to := slices.Repeat([]byte{1}, size), make([]byte, size)
			for b.Loop() {
				copy(to, from)
			}
		})
	}
}

// BenchmarkConvert times the making of BGR, which a call with a frame does in place of a copy, and a unit in Go would do too.
func BenchmarkConvert(b *testing.B) {
	frame := videotest.Noise(b, cpu.New(), 1920, 1080, yuv)
	for b.Loop() {
		if _, err := cv.Mat(frame); err != nil {
			b.Fatal(err)
		}
		frame.DropViews()
	}
}
