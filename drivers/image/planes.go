package image

import (
	"cmp"
	"errors"
	"image"
	"iter"
	"math"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

// boxesOn gives the place in the list and the box, with a margin, of each object that touches the frame.
// Objects that were found on a resized copy are scaled to the frame.
func boxesOn(frame *media.Frame, objects *media.Objects, share float64) iter.Seq2[int, media.Box] {
	width, height := frame.Upright()
	found := image.Pt(cmp.Or(objects.Width, width), cmp.Or(objects.Height, height))
	x, y, margin := float32(width)/float32(found.X), float32(height)/float32(found.Y), float32(share)
	return func(yield func(int, media.Box) bool) {
		for i, object := range objects.List {
			b := object.Box.Clip(found.X, found.Y)
			grown := media.Box{
				Left: (b.Left - margin*b.Width) * x, Top: (b.Top - margin*b.Height) * y,
				Width: (1 + 2*margin) * b.Width * x, Height: (1 + 2*margin) * b.Height * y,
			}
			if !storedArea(frame, grown).Empty() && !yield(i, grown) {
				return
			}
		}
	}
}

// storedArea returns the stored pixels that a box of the upright picture touches. It is empty if there are none.
func storedArea(frame *media.Frame, box media.Box) image.Rectangle {
	if box = box.Clip(frame.Upright()); box.Empty() {
		return image.Rectangle{}
	}
	up := func(edge float32) int { return int(math.Ceil(float64(edge))) }
	area := image.Rect(int(box.Left), int(box.Top), up(box.Left+box.Width), up(box.Top+box.Height))
	if frame.Orientation.Transpose {
		area = image.Rect(area.Min.Y, area.Min.X, area.Max.Y, area.Max.X)
	}
	if frame.Orientation.FlipX {
		area.Min.X, area.Max.X = frame.Width-area.Max.X, frame.Width-area.Min.X
	}
	if frame.Orientation.FlipY {
		area.Min.Y, area.Max.Y = frame.Height-area.Max.Y, frame.Height-area.Min.Y
	}
	return area.Intersect(image.Rect(0, 0, frame.Width, frame.Height))
}

// planeArea returns the samples of plane i that some stored pixels use.
func planeArea(format media.Format, i int, area image.Rectangle) image.Rectangle {
	if i == 0 {
		return area
	}
	x, y := format.ShiftX, format.ShiftY
	return image.Rect(area.Min.X>>x, area.Min.Y>>y, -(-area.Max.X >> x), -(-area.Max.Y >> y))
}

// derive allocates a frame that lies as another does, and has pixels of the same shape.
func derive(dev device.Device, from *media.Frame, stored image.Point, format media.Format) (*media.Frame, error) {
	frame, err := media.NewFrame(dev, stored.X, stored.Y, format)
	if err == nil {
		frame.Orientation, frame.PixelAspect = from.Orientation, from.PixelAspect
	}
	return frame, err
}

// eachPlane shows each plane of a frame, with the same plane of another, to a function that fills the second.
func eachPlane(source, target *media.Frame, fill func(from gocv.Mat, to *gocv.Mat) error) error {
	for i := range source.Planes {
		from, err := cv.Plane(source, i)
		if err != nil {
			return err
		}
		to, err := cv.Plane(target, i)
		if err == nil {
			err = errors.Join(fill(from, &to), to.Close())
		}
		if err = errors.Join(err, from.Close()); err != nil {
			return err
		}
	}
	return nil
}

// scaleMat averages along an axis that shrinks, and interpolates along one that grows.
// Neither overshoots, which would take a 10-bit sample out of its range.
func scaleMat(from gocv.Mat, to *gocv.Mat, size image.Point) error {
	least := image.Pt(min(size.X, from.Cols()), min(size.Y, from.Rows()))
	switch least {
	case size:
		return gocv.Resize(from, to, size, 0, 0, gocv.InterpolationArea)
	case image.Pt(from.Cols(), from.Rows()):
		return gocv.Resize(from, to, size, 0, 0, gocv.InterpolationLinear)
	}
	return scaleThrough(from, least, to, size)
}

// scaleThrough scales by way of a smaller size. from and to may be the same.
func scaleThrough(from gocv.Mat, through image.Point, to *gocv.Mat, size image.Point) error {
	small := gocv.NewMat()
	err := scaleMat(from, &small, through)
	if err == nil {
		err = scaleMat(small, to, size)
	}
	return errors.Join(err, small.Close())
}
