package tensor

import (
	"errors"
	"image"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

// counter is a device that only counts launches, and refuses the one of a number.
type counter struct {
	device.Pool
	launches, refuse int
}

func newCounter() *counter {
	c := new(counter)
	c.MaxBlock = 1 << 20
	c.New = func(size int) (device.Memory, error) {
		return device.Memory{Device: c, Size: size, Handle: new(int)}, nil
	}
	return c
}

func (*counter) Name() string                                  { return "counter:0" }
func (*counter) Kind() device.Kind                             { return "counter" }
func (*counter) MaxBlocks() int                                { return 64 }
func (*counter) Copy(_, _ device.Memory) (device.Event, error) { return nil, errors.ErrUnsupported }

func (c *counter) Launch(*device.Kernel, [3]int, ...any) (device.Event, error) {
	if c.launches++; c.launches == c.refuse {
		return nil, errors.New("refused")
	}
	return nil, nil
}

func (c *counter) frames(t *testing.T, count int) (frames []*media.Frame) {
	for i := range count {
		frame, err := media.NewFrame(c, 100+i, 80, media.Format{Depth: 8, ShiftX: 1, ShiftY: 1})
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, frame)
	}
	return frames
}

func (c *counter) convert(frames []*media.Frame) error {
	recipe := &Recipe{Size: image.Pt(8, 8), Picture: image.Rect(0, 0, 8, 8), Element: media.Uint8}
	_, _, err := Make(c, frames, slices.Repeat([]*Recipe{recipe}, len(frames)))
	return err
}

func TestABatchIsSplitOnlyAtMaxBlocks(t *testing.T) {
	for frames, want := range map[int]int{0: 0, 16: 1, 17: 2} {
		if c := newCounter(); c.convert(c.frames(t, frames)) != nil || c.launches != want {
			t.Errorf("%d frames took %d launches, want %d", frames, c.launches, want)
		}
	}
}

func TestCropsShareTheirBlocks(t *testing.T) {
	for left, want := range map[int]int{2: 1, 3: 2} { // an odd one's chroma is spread first
		c := newCounter()
		views, _, err := Crops(c.frames(t, 1)[0], slices.Repeat([]image.Rectangle{image.Rect(left, 2, 9, 9)}, 60), func() {})
		if err = errors.Join(err, c.convert(views)); err != nil || c.launches != want {
			t.Errorf("crops at %d took %d launches, want %d: %v", left, c.launches, want, err)
		}
	}
}

func TestAFailureLeavesNothing(t *testing.T) {
	for name, spoil := range map[string]func(*counter, *media.Frame){
		"the second launch": func(c *counter, _ *media.Frame) { c.refuse = 2 },
		"a full device":     func(c *counter, _ *media.Frame) { c.Budget = c.InUse() + 1000 },
		"a short plane":     func(_ *counter, frame *media.Frame) { frame.Height++ },
		"another device":    func(_ *counter, frame *media.Frame) { frame.Planes[0].Device = newCounter() },
	} {
		c := newCounter()
		frames := c.frames(t, 20)
		spoil(c, frames[19])
		before := c.InUse()
		if err := c.convert(frames); err == nil || c.InUse() != before {
			t.Errorf("%s: got %v, and %d more bytes in use", name, err, c.InUse()-before)
		}
	}
}
