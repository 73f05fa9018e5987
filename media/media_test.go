package media_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/media"
)

var yuv420 = media.Format{Depth: 8, ShiftX: 1, ShiftY: 1}

func TestFrameGeometry(t *testing.T) {
	frame, err := media.NewFrame(cpu.New(), 5, 3, media.Format{Depth: 10, ShiftX: 1, ShiftY: 1})
	if err != nil {
		t.Fatal(err)
	}
	frame.Orientation.Transpose = true
	if got := fmt.Sprint(frame.PlaneSize(1)) + ", " + fmt.Sprint(frame.Upright()); got != "3 2, 3 5" || len(frame.Row(2, 1)) != 6 {
		t.Errorf("got %s and a row of %d bytes", got, len(frame.Row(2, 1)))
	}
	for _, size := range [][2]int{{0, 1}, {1, -1}, {media.MaxSide + 1, 1}, {media.MaxSide, media.MaxSide}} {
		if media.CheckSize(size[0], size[1]) == nil {
			t.Errorf("%v was accepted", size)
		}
	}
}

// scarce is a device that runs out of memory.
type scarce struct {
	device.Device
	left int
}

func (s *scarce) Alloc(size int) (device.Memory, error) {
	if s.left--; s.left < 0 {
		return device.Memory{}, errors.New("out of memory")
	}
	return s.Device.Alloc(size)
}

func TestPayloadsReturnTheirMemory(t *testing.T) {
	host := cpu.New()
	frame, _ := media.NewFrame(host, 4, 4, yuv420)
	a, _ := media.NewTensor(host, media.Float32, media.Shape{2, 3})
	b, _ := media.NewTensor(host, media.Uint8, media.Shape{1})
	frame.Row(1, 1)[1], media.Values[float32](a)[5] = 7, 7
	for _, payload := range []device.Payload{frame, &media.Tensors{List: []media.Tensor{a, b}}} {
		if _, _, err := payload.CopyTo(&scarce{host, 1}); err == nil {
			t.Errorf("a %T was copied into too little memory", payload)
		}
		clone, _, err := payload.CopyTo(host)
		if err != nil || clone.Size() != payload.Size() {
			t.Fatal(err)
		}
		payload.Release()
		if f, ok := clone.(*media.Frame); ok && f.Row(1, 1)[1] != 7 || !ok && media.Values[float32](clone.(*media.Tensors).List[0])[5] != 7 {
			t.Errorf("the copy of a %T differs", payload)
		}
		clone.Release()
	}
	if _, err := media.NewFrame(&scarce{host, 2}, 4, 4, yuv420); err == nil || host.InUse() != 0 {
		t.Errorf("%d bytes are in use; %v", host.InUse(), err)
	}
}

func TestShape(t *testing.T) {
	for _, test := range []struct {
		shape media.Shape
		text  string
		count int
	}{
		{media.Shape{1, 3, 4}, "1x3x4", 12},
		{media.Shape{-1, 3}, "?x3", -1},
		{media.Shape{0, 3}, "0x3", 0},
		{media.Shape{1 << 31, 1 << 31}, "2147483648x2147483648", -1},
	} {
		if test.shape.String() != test.text || test.shape.Count() != test.count {
			t.Errorf("%s has %d values, want %s with %d", test.shape, test.shape.Count(), test.text, test.count)
		}
	}
}

func TestBox(t *testing.T) {
	box := media.Box{Left: -2, Width: 4, Height: 4}
	inside := box.Clip(10, 10)
	if inside != (media.Box{Width: 2, Height: 4}) || box.IoU(inside) != 0.5 {
		t.Errorf("clipped to %v, with an IoU of %v", inside, box.IoU(inside))
	}
	for _, other := range []media.Box{{}, {Left: 20, Width: 1, Height: 1}, {Left: float32(math.NaN()), Width: 1, Height: 1}} {
		if !other.Clip(10, 10).Empty() || box.IoU(other) != 0 {
			t.Errorf("%v overlaps", other)
		}
	}
}

func TestAClonedObjectSharesNothing(t *testing.T) {
	objects := &media.Objects{List: []media.Object{{Embedding: []float32{1}, Attributes: []media.Attribute{{Label: "red"}}}, {}}}
	clone := objects.Clone()
	if !reflect.DeepEqual(clone, objects) {
		t.Fatalf("the clone is %v", clone)
	}
	clone.List[0].Embedding[0], clone.List[0].Attributes[0].Label = 2, "blue"
	if first := objects.List[0]; first.Embedding[0] != 1 || first.Attributes[0].Label != "red" {
		t.Errorf("the original became %v", first)
	}
}
