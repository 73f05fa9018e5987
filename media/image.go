package media

import (
	"encoding/binary"
	"errors"
	"image"
	"image/draw"
	"math"
	"unsafe"

	"github.com/frameloom/frameloom/device"
)

// Image returns the upright picture as an [*image.RGBA]. It is converted once, however many ask, and so is read-only.
// Its memory is the garbage collector's, so it may be kept after the frame has gone.
func (f *Frame) Image() (image.Image, error) {
	picture, err := View(f, toRGBA)
	if err != nil {
		return nil, err
	}
	return picture.RGBA, nil
}

// rgbaView is a type of its own, so that no other caller of [View] shares its place.
type rgbaView struct{ *image.RGBA }

func toRGBA(f *Frame) (rgbaView, error) {
	picture := image.NewRGBA(image.Rectangle{Max: image.Pt(f.Upright())})
	// Where the first stored pixel goes, and the steps to the next pixel and row.
	start, along, across := 0, 4, picture.Stride
	if f.Orientation.Transpose {
		along, across = across, along
	}
	if f.Orientation.FlipX {
		start, along = start+(f.Width-1)*along, -along
	}
	if f.Orientation.FlipY {
		start, across = start+(f.Height-1)*across, -across
	}
	rule, row := newColourRule(f.Format), rowToRGBA[uint8]
	if f.Format.SampleSize() == 2 {
		row = rowToRGBA[uint16]
	}
	for y := range f.Height {
		row(picture.Pix, start+y*across, along, f, y, rule)
	}
	return rgbaView{picture}, nil
}

// A colourRule is [Format.ToRGB] as tables, which give each sample's share of all three levels in one word.
// A level has a field of fieldBits, with pointBits after the point and a bias that keeps it above zero.
type colourRule [3][1 << tableBits]uint64

const (
	tableBits = 10
	fieldBits = 20
	pointBits = 8
	bias      = 384
)

// clamp takes the whole part of a field to a level.
var clamp = func() (levels [1 << tableBits]uint8) {
	for i := range levels {
		levels[i] = uint8(min(max(i-bias, 0), 255))
	}
	return levels
}()

func newColourRule(format Format) *colourRule {
	matrix, zero := format.ToRGB()
	rule, bits := new(colourRule), min(format.Depth, tableBits)
	step := math.Ldexp(1, 8-bits)
	for plane := range rule {
		for sample := range 1 << bits {
			for channel := range matrix {
				share := matrix[channel][plane] * (float64(sample)*step - zero[plane])
				if plane == 0 {
					share += bias + 0.5
				}
				// A negative share borrows from the next field, and the sum pays it back.
				rule[plane][sample] += uint64(int64(share*(1<<pointBits))) << (channel * fieldBits)
			}
		}
	}
	return rule
}

// rowToRGBA gives each pixel the chroma of the block that it lies in, as FFmpeg's fast conversion does.
func rowToRGBA[T uint8 | uint16](pix []byte, at, step int, f *Frame, y int, rule *colourRule) {
	const mask = 1<<tableBits - 1
	luma, u, v := samples[T](f.Row(0, y)), samples[T](f.Row(1, y>>f.Format.ShiftY)), samples[T](f.Row(2, y>>f.Format.ShiftY))
	shift, drop := uint(f.Format.ShiftX)&7, uint(max(0, f.Format.Depth-tableBits))&7
	if unsafe.Sizeof(luma[0]) == 1 {
		drop = 0 // as it is already, but now the compiler knows
	}
	v = v[:len(u)]
	for x, sample := range luma {
		sum := (rule[0][uint(sample)>>drop&mask] + rule[1][uint(u[x>>shift])>>drop&mask] + rule[2][uint(v[x>>shift])>>drop&mask]) >> pointBits
		red, green, blue := clamp[sum&mask], clamp[sum>>fieldBits&mask], clamp[sum>>(2*fieldBits)&mask]
		binary.LittleEndian.PutUint32(pix[at:at+4:at+4], uint32(red)|uint32(green)<<8|uint32(blue)<<16|0xff<<24)
		at += step
	}
}

func samples[T uint8 | uint16 | int8 | int16 | int32 | int64 | float32 | float64](bytes []byte) []T {
	var value T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(value)))
}

// NewRGBFrame allocates a frame of 8-bit red, green and blue planes, which may hold old data.
// It fails on a device whose memory the host cannot fill.
func NewRGBFrame(dev device.Device, width, height int) (*Frame, error) {
	f, err := NewFrame(dev, width, height, Format{Depth: 8, Matrix: RGB, FullRange: true})
	if err == nil && f.Planes[0].Bytes == nil {
		f.Release()
		return nil, errors.New("cannot write a picture into the memory of " + dev.Name())
	}
	return f, err
}

// FrameOf copies an image into a new frame of 8-bit planes: RGB, unless it is a decoded JPEG. What is transparent is shown over black.
func FrameOf(dev device.Device, picture image.Image) (*Frame, error) {
	if picture == nil {
		return nil, errors.New("cannot make a frame of a nil image")
	}
	bounds := picture.Bounds()
	if planar, ok := picture.(*image.YCbCr); ok && planar.SubsampleRatio <= image.YCbCrSubsampleRatio420 && (bounds.Min.X|bounds.Min.Y)%2 == 0 {
		return frameOfPlanes(dev, planar)
	}
	f, err := NewRGBFrame(dev, bounds.Dx(), bounds.Dy())
	if err != nil {
		return nil, err
	}
	rgba, direct := picture.(*image.RGBA)
	if !direct {
		rgba = image.NewRGBA(image.Rect(0, 0, f.Width, 1))
	}
	for y := range f.Height {
		pix := rgba.Pix
		if direct {
			pix = pix[y*rgba.Stride:]
		} else {
			draw.Draw(rgba, rgba.Rect, picture, bounds.Min.Add(image.Pt(0, y)), draw.Src)
		}
		red := f.Row(0, y)
		green, blue := f.Row(1, y)[:len(red)], f.Row(2, y)[:len(red)]
		for x := range red {
			pixel := pix[4*x : 4*x+4 : 4*x+4]
			red[x], green[x], blue[x] = pixel[0], pixel[1], pixel[2]
		}
	}
	return f, nil
}

// frameOfPlanes keeps a decoded JPEG as it is, in 4:4:4, 4:2:2 or 4:2:0.
func frameOfPlanes(dev device.Device, p *image.YCbCr) (*Frame, error) {
	ratio := int(p.SubsampleRatio)
	f, err := NewFrame(dev, p.Rect.Dx(), p.Rect.Dy(), Format{Depth: 8, Matrix: BT601, FullRange: true, ShiftX: min(ratio, 1), ShiftY: ratio / 2})
	if err != nil {
		return nil, err
	}
	for y := range f.Height {
		copy(f.Row(0, y), p.Y[y*p.YStride:])
		if row := y >> f.Format.ShiftY; row<<f.Format.ShiftY == y {
			copy(f.Row(1, row), p.Cb[row*p.CStride:])
			copy(f.Row(2, row), p.Cr[row*p.CStride:])
		}
	}
	return f, nil
}
