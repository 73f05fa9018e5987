package python_test

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

var yuv = media.Format{Depth: 8, ShiftX: 1, ShiftY: 1}

func bgr(t *testing.T, frame *media.Frame) []byte {
	mat, err := cv.Mat(frame)
	if err != nil {
		t.Fatal(err)
	}
	defer frame.DropViews()
	return mat.ToBytes()
}

// variety has frames that take each of the ways to BGR.
func variety(t *testing.T) (frames []*media.Frame) {
	for i, format := range []media.Format{yuv, yuv, {Depth: 8}, {Depth: 10, ShiftX: 1, ShiftY: 1}, {Depth: 8, Matrix: media.RGB, FullRange: true}} {
		frame := videotest.Noise(t, cpu.New(), 50+14*i, 36, format)
		frame.Orientation = media.Orientation{FlipY: i == 1 || i == 4, Transpose: i == 1 || i == 4}
		frames = append(frames, frame)
	}
	return frames
}

func TestFramesArriveUprightAndComeBack(t *testing.T) {
	for _, result := range []string{"frame", "np.asfortranarray(frame)"} {
		unit, _ := function(t, "import numpy as np\ndef f(frame):\n    frame[0, 0] = 1, 2, 3\n    return "+result)
		frames := variety(t)
		got := unit.With("gives", "frames").Run(unittest.In("frames", frames...))
		clean(t, got)
		for i, frame := range frames {
			out := unittest.Out[*media.Frame](got, "frames").Values[i]
			if width, _ := frame.Upright(); out.Width != width || !bytes.Equal(bgr(t, out), append([]byte{1, 2, 3}, bgr(t, frame)[3:]...)) {
				t.Errorf("%s: frame %d differs", result, i)
			}
		}
	}
}

func TestPlanesAreUprightToo(t *testing.T) {
	unit, _ := function(t, `
import numpy as np
def f(frame, planes):
    y, u, v = planes
    assert y.shape == frame.shape[:2]
    assert planes.matrix != "rgb" or (np.dstack([v, u, y]) == frame).all()
    return [{"label": f"{planes.matrix} {y.dtype} {u.shape}", "box": (0, 0, 1, 1)}]`)
	got := objectsOf(t, unit.Run(unittest.In("frames", variety(t)...)))
	for i, want := range []string{"bt601 uint8 (18, 25)", "bt601 uint8 (32, 18)", "bt601 uint8 (36, 78)", "bt601 uint16 (18, 46)", "rgb uint8 (106, 36)"} {
		says(t, got[i].List[0].Label, want)
	}
	if got[1].Width != 36 || got[1].Height != 64 {
		t.Errorf("the objects are of a %dx%d picture", got[1].Width, got[1].Height)
	}
}

func TestAKeptArrayStaysAsItWasAndOthersAreReused(t *testing.T) {
	unit, log := function(t, `
kept, places = [], set()
def f(frame, info):
    places.add(frame.ctypes.data)
    frame[:] = info.frame
    kept.append((info.frame, [frame, frame[2:, ::2].T[1], memoryview(frame.reshape(-1))][info.frame % 3]))
    del kept[:-3]
    assert all(set(bytes(view)) == {number} for number, view in kept)
    print("places", info.frame, len(places))`)
	var frames []*media.Frame
	for range 20 {
		frames = append(frames, videotest.Noise(t, cpu.New(), 64, 48, yuv))
	}
	clean(t, unit.With("gives", "nothing").Run(unittest.In("frames", frames...)))
	says(t, log, `"places 19 4"`)
}

func TestTensors(t *testing.T) {
	tensor, err := media.NewTensor(cpu.New(), media.Float32, media.Shape{2, 3})
	if err != nil {
		t.Fatal(err)
	}
	defer tensor.Release()
	copy(media.Values[float32](tensor), []float32{1, 2, 3, 4, 5, 6})
	in := &media.Tensors{List: []media.Tensor{tensor}, Note: "mine"}
	unit, _ := function(t, `
def f(tensors, info):
    [t] = tensors
    return [[t.T * 2, t[1], t.sum(), t[:0], t.astype(">f4")], [t.astype(complex)], [[1, 2]]][info.frame]`)
	result := unit.With("gives", "tensors").Run(unittest.In("tensors", in, in, in))
	says(t, result.Errors, "a complex128 array of shape (2, 3) as a tensor", "[1, 2] as a tensor")
	out := unittest.Out[*media.Tensors](result, "tensors").Values[0]
	var got []string
	for _, tensor := range out.List {
		got = append(got, fmt.Sprint(tensor.Shape, media.Values[float32](tensor)))
	}
	if want := []string{"3x2 [2 8 4 10 6 12]", "3 [4 5 6]", " [21]", "0x3 []", "2x3 [1 2 3 4 5 6]"}; !reflect.DeepEqual(got, want) || out.Note != "mine" {
		t.Errorf("got %q and %v", got, out.Note)
	}
}

func TestWhatIsNoPictureIsNamed(t *testing.T) {
	unit, _ := function(t, "def f(frame, info): return [frame / 2, frame[..., :2], frame[:0], frame[..., 0], 3][info.frame]")
	result := unit.With("gives", "frames").Run(unittest.In("frames", variety(t)...))
	says(t, result.Errors, "a float64 array of shape (36, 50, 3), not a picture", "(64, 36, 2)", "(0, 78, 3)", "returned 3,")
	if grey := unittest.Out[*media.Frame](result, "frames").Values; len(grey) != 1 || grey[0].Width != 92 {
		t.Errorf("got %v", grey)
	}
}
