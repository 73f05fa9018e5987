package gate

import (
	"encoding/binary"
	"image"
	"math/rand/v2"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	host  = cpu.New()
	yuv   = media.Format{Depth: 8, ShiftX: 1, ShiftY: 1}
	deep  = media.Format{Depth: 10, ShiftX: 1, ShiftY: 1}
	rgb   = media.Format{Depth: 8, Matrix: media.RGB, FullRange: true}
	small = image.Pt(160, 120)
)

// scene is a chequered picture of levels from 60 to 160, and what has happened to it.
type scene struct {
	thing          image.Rectangle
	shift          int     // of all of it, to the left
	contrast       float64 // of the thing
	gain, lift     float64 // gain is added to 1
	noise, blotchy float64 // deviations of each pixel, and of each 8x8 block as after a key frame
}

func (s scene) frame(t testing.TB, size image.Point, format media.Format, seed int) *media.Frame {
	t.Helper()
	frame, err := media.NewFrame(host, size.X, size.Y, format)
	must(t, err)
	t.Cleanup(frame.Release)
	random, blotches := rand.New(rand.NewPCG(1, uint64(seed))), make([]float64, size.X/8+1)
	for y := range size.Y {
		for i := 0; y%8 == 0 && i < len(blotches); i++ {
			blotches[i] = s.blotchy * random.NormFloat64()
		}
		row := frame.Row(0, y)
		for x := range size.X {
			value := float64(60+((x+s.shift)/21+y/13)%3*50)*(1+s.gain) + s.lift + blotches[x/8]
			if s.noise > 0 {
				value += s.noise * random.NormFloat64()
			}
			if image.Pt(x, y).In(s.thing) {
				value += s.contrast
			}
			if value = min(max(value, 0), 255); format.Depth == 8 {
				row[x] = byte(value)
			} else {
				binary.LittleEndian.PutUint16(row[2*x:], uint16(value*float64(int(1)<<(format.Depth-8))))
			}
		}
	}
	for _, plane := range frame.Planes[1:] {
		copy(plane.Bytes, frame.Planes[0].Bytes)
	}
	return frame
}

func film(t testing.TB, count int, at func(frame int) scene) (frames []*media.Frame) {
	for i := range count {
		frames = append(frames, at(i).frame(t, small, yuv, i))
	}
	return frames
}

// verdicts has L for a look, - for a frame that is skipped, and a dot for one that is still.
func verdicts(t *testing.T, with map[string]any, frames ...*media.Frame) string {
	t.Helper()
	unit := unittest.Named(t, "gate")
	for name, value := range with {
		unit.With(name, value)
	}
	var text strings.Builder
	for _, verdict := range unittest.Out[*media.Objects](unit.Run(unittest.In("frames", frames...)), "verdict").Values {
		text.WriteByte("L-."[verdict.Basis])
	}
	return text.String()
}

var must = fixture.Must
