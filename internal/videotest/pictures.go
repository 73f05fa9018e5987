package videotest

import (
	"image"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// Kinds returns files, by name, of colour bars in many formats, some of an odd size.
func Kinds(t testing.TB) map[string]string {
	t.Helper()
	files := map[string]string{}
	for name, filters := range map[string]string{
		"601":      "scale=out_color_matrix=bt601:out_range=tv,format=yuv420p",
		"709":      "scale=out_color_matrix=bt709:out_range=tv,format=yuv420p",
		"601 full": "scale=out_color_matrix=bt601:out_range=pc,format=yuv420p",
		"709 full": "scale=out_color_matrix=bt709:out_range=pc,format=yuv422p",
		"10-bit":   "scale=out_color_matrix=bt2020:out_range=tv,format=yuv420p10le",
		"16-bit":   "scale=out_color_matrix=bt709:out_range=pc,format=yuv444p16le",
		"444":      "scale=out_color_matrix=bt709:out_range=tv,format=yuv444p",
		"411":      "scale=out_color_matrix=bt601:out_range=tv,format=yuv411p",
		"rgb":      "format=gbrp10le",
		"odd":      "scale=331:245:flags=neighbor:out_color_matrix=bt709,format=yuv420p",
		"narrow":   "scale=330:246:flags=neighbor:out_color_matrix=bt709,format=yuv420p",
	} {
		files[name] = Clip(t, "a.mkv", "-f lavfi -i smptebars=s=320x240,format=rgb24 -frames:v 1 -c:v ffv1 -vf "+filters)
	}
	return files
}

// Each runs a graph, and calls see with every frame of one of its outputs.
func Each(t testing.TB, g *graphs.Graph, output string, see func(*media.Frame)) Outcome {
	t.Helper()
	plan := Plan(t, g)
	Observe(t, plan, output, frameloom.Observer[*media.Frame]{Item: func(_ flowunit.Item, frame *media.Frame) { see(frame) }})
	return Runner{}.Run(t, plan)
}

// Feed adds a source node "feed" that has no files. Each of the named streams gives all the values.
func Feed[T any](g *graphs.Graph, names []string, values ...T) {
	g.AddValue("feed", flowunit.Spec{Kind: flowunit.Source}, &feed[T]{names: names, values: values})
}

type feed[T any] struct {
	Out flowunit.Out[T]

	names  []string
	values []T
}

func (f *feed[T]) List() (streams []*stream.Stream, _ error) {
	for _, name := range f.names {
		streams = append(streams, &stream.Stream{Name: name})
	}
	return streams, nil
}

func (f *feed[T]) Start(*stream.Stream) (flowunit.Processor, error) {
	return &feeding[T]{f.Out, f.values}, nil
}

type feeding[T any] struct {
	out  flowunit.Out[T]
	left []T
}

func (f *feeding[T]) Process(item flowunit.Item) error {
	if len(f.left) == 0 {
		return io.EOF
	}
	f.out.Put(item, f.left[0])
	f.left = f.left[1:]
	return nil
}

// Noise returns a frame of random samples.
func Noise(t testing.TB, host device.Device, width, height int, format media.Format) *media.Frame {
	t.Helper()
	frame, err := media.NewFrame(host, width, height, format)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.NewChaCha8([32]byte{})
	for _, plane := range frame.Planes {
		_, _ = random.Read(plane.Bytes) // it never fails
		for at := 1; at < len(plane.Bytes) && format.Depth > 8; at += 2 {
			plane.Bytes[at] >>= 16 - format.Depth
		}
	}
	return frame
}

// PictureOf copies an image.
func PictureOf(picture image.Image) Picture {
	bounds := picture.Bounds()
	p := Picture{Size: bounds.Size()}
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			r, g, b, _ := picture.At(x, y).RGBA()
			p.RGB = append(p.RGB, byte(r>>8), byte(g>>8), byte(b>>8))
		}
	}
	return p
}

// Part copies an area of the picture.
func (p Picture) Part(area image.Rectangle) Picture {
	part := Picture{Size: area.Size()}
	for y := area.Min.Y; y < area.Max.Y; y++ {
		part.RGB = append(part.RGB, p.RGB[3*(y*p.Size.X+area.Min.X):][:3*area.Dx()]...)
	}
	return part
}
