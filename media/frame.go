package media

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/frameloom/frameloom/device"
)

// Frame is a picture as its decoder stores it: three planes, perhaps lying on its side.
type Frame struct {
	// Width and Height are those of the stored picture; see [Frame.Upright].
	Width, Height int
	Format        Format
	Orientation   Orientation
	// PixelAspect is a stored pixel's width over its height; 0 means square.
	PixelAspect float64
	// Planes are Y, U and V, or R, G and B when the matrix is [RGB].
	Planes [3]Plane

	views atomic.Pointer[view]
}

// Plane is one component of a picture. Rows start Stride bytes apart.
type Plane struct {
	device.Memory
	Stride int
}

// Format says how samples are stored and what they mean.
type Format struct {
	// Depth is the bits in a sample, 8 to 16. Above 8 a sample is a little-endian uint16.
	Depth int
	// ShiftX and ShiftY are log2 of the chroma subsampling: 1 and 1 for 4:2:0.
	ShiftX, ShiftY int
	Matrix         Matrix
	// FullRange is false when 8-bit luma runs from 16 to 235.
	FullRange bool
}

// Matrix is the rule between a picture's planes and RGB.
type Matrix uint8

// The matrices. Untagged video is BT601, as it is to FFmpeg.
const (
	BT601 Matrix = iota
	BT709
	BT2020
	SMPTE240M
	FCC
	RGB
)

// Weights returns the shares of red and blue in luma.
func (m Matrix) Weights() (red, blue float64) {
	switch m {
	case BT709:
		return 0.2126, 0.0722
	case BT2020:
		return 0.2627, 0.0593
	case SMPTE240M:
		return 0.212, 0.087
	case FCC:
		return 0.30, 0.11
	default:
		return 0.299, 0.114
	}
}

// ToRGB gives the rule from samples to levels of red, green and blue, from 0 to 255: each is a row of
// the matrix times the samples less zero. Deeper samples are first divided by 2^(Depth-8).
func (f Format) ToRGB() (matrix [3][3]float64, zero [3]float64) {
	luma, chroma, zero := 255.0/219, 255.0/224, [3]float64{16, 128, 128}
	if f.FullRange {
		luma = 255 / (256 - math.Ldexp(1, 8-f.Depth))
		chroma, zero[0] = luma, 0
	}
	if f.Matrix == RGB {
		return [3][3]float64{{luma, 0, 0}, {0, luma, 0}, {0, 0, luma}}, [3]float64{zero[0], zero[0], zero[0]}
	}
	red, blue := f.Matrix.Weights()
	green := 1 - red - blue
	return [3][3]float64{
		{luma, 0, 2 * (1 - red) * chroma},
		{luma, -2 * blue * (1 - blue) / green * chroma, -2 * red * (1 - red) / green * chroma},
		{luma, 2 * (1 - blue) * chroma, 0},
	}, zero
}

// Orientation makes a stored picture upright: first the flips, then the transposition.
// A quarter turn clockwise is FlipY and Transpose.
type Orientation struct {
	FlipX, FlipY, Transpose bool
}

// Then returns the orientation that does o, and then next to the result.
func (o Orientation) Then(next Orientation) Orientation {
	if o.Transpose {
		next.FlipX, next.FlipY = next.FlipY, next.FlipX
	}
	return Orientation{o.FlipX != next.FlipX, o.FlipY != next.FlipY, o.Transpose != next.Transpose}
}

// NewFrame allocates a frame, which may hold old data.
func NewFrame(dev device.Device, width, height int, format Format) (*Frame, error) {
	if err := CheckSize(width, height); err != nil {
		return nil, err
	}
	f := &Frame{Width: width, Height: height, Format: format}
	for i := range f.Planes {
		w, h := f.PlaneSize(i)
		stride := (w*format.SampleSize() + 63) &^ 63
		block, err := dev.Alloc(stride * h)
		if err != nil {
			f.Release()
			return nil, err
		}
		f.Planes[i] = Plane{block, stride}
	}
	return f, nil
}

// Like returns a frame of the same description, with no planes and no views.
func (f *Frame) Like() *Frame {
	return &Frame{Width: f.Width, Height: f.Height, Format: f.Format, Orientation: f.Orientation, PixelAspect: f.PixelAspect}
}

// CheckSize returns an error for a picture that is empty or past the limits.
func CheckSize(width, height int) error {
	if width < 1 || height < 1 || width > MaxSide || height > MaxSide || width*height > MaxPixels {
		return fmt.Errorf("a %dx%d picture is outside the limits of %d pixels a side and %d in all", width, height, MaxSide, MaxPixels)
	}
	return nil
}

// SampleSize is the bytes in a sample.
func (f Format) SampleSize() int { return (f.Depth + 7) / 8 }

// Upright returns the size of the picture as it is shown.
func (f *Frame) Upright() (width, height int) {
	if f.Orientation.Transpose {
		return f.Height, f.Width
	}
	return f.Width, f.Height
}

// PlaneSize returns the size of plane i in samples.
func (f *Frame) PlaneSize(i int) (width, height int) {
	if i == 0 {
		return f.Width, f.Height
	}
	return -(-f.Width >> f.Format.ShiftX), -(-f.Height >> f.Format.ShiftY)
}

// Row returns the samples of row y of plane i.
func (f *Frame) Row(i, y int) []byte {
	width, _ := f.PlaneSize(i)
	return f.Planes[i].Bytes[y*f.Planes[i].Stride:][:width*f.Format.SampleSize()]
}

// Device implements [device.Payload].
func (f *Frame) Device() device.Device { return f.Planes[0].Device }

// Size implements [device.Payload].
func (f *Frame) Size() int { return f.Planes[0].Size + f.Planes[1].Size + f.Planes[2].Size }

// ReadOnly implements [device.Payload].
func (f *Frame) ReadOnly() bool { return f.Planes[0].Borrowed }

// Release implements [device.Payload].
func (f *Frame) Release() {
	f.DropViews()
	for i := range f.Planes {
		f.Planes[i].Release()
	}
}

// CopyTo implements [device.Payload].
func (f *Frame) CopyTo(dst device.Device) (device.Payload, device.Event, error) {
	clone := f.Like()
	clone.Planes = f.Planes
	event, err := copyBlocks(dst, &clone.Planes[0].Memory, &clone.Planes[1].Memory, &clone.Planes[2].Memory)
	if err != nil {
		return nil, nil, err
	}
	return clone, event, nil
}

// copyBlocks replaces each block by a copy on dst. On failure it releases the copies.
func copyBlocks(dst device.Device, blocks ...*device.Memory) (device.Event, error) {
	var pending events
	for i, block := range blocks {
		copied, event, err := block.CopyTo(dst)
		if err != nil {
			_ = pending.Wait(context.Background()) // the first error is the one to report
			for _, done := range blocks[:i] {
				done.Release()
			}
			return nil, err
		}
		*block = copied
		if event != nil {
			pending = append(pending, event)
		}
	}
	if pending == nil {
		return nil, nil
	}
	return pending, nil
}

type events []device.Event

func (e events) Wait(ctx context.Context) error {
	for _, event := range e {
		if err := event.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
