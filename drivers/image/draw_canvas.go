package image

import (
	"errors"
	"image"
	"image/color"
	"math"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

const font = gocv.FontHersheySimplex

// canvas draws straight on the planes of a plain frame, so that no RGB picture is needed.
type canvas struct {
	frame  *media.Frame
	planes [3]gocv.Mat
	format media.Format
	size   image.Point
	err    error
}

// paint lets a function draw on a plain frame.
func paint(frame *media.Frame, draw func(*canvas)) (err error) {
	c := canvas{frame: frame, format: frame.Format, size: image.Pt(frame.Width, frame.Height)}
	for i := range c.planes {
		if c.planes[i], err = cv.Plane(frame, i); err != nil {
			return err
		}
		defer c.planes[i].Close()
	}
	draw(&c)
	return c.err
}

func (c *canvas) note(err error) { c.err = errors.Join(c.err, err) }

// line is the width of a stroke, which is even and suits the picture's size.
func (c *canvas) line() int { return 2 * max(1, (max(c.size.X, c.size.Y)+600)/1200) }

// ink is a colour's Y, U and V, each where gocv reads a first channel.
type ink [3]color.RGBA

func (c *canvas) levels(colour color.RGBA) ink {
	red, blue := c.format.Matrix.Weights()
	r, g, b := float64(colour.R), float64(colour.G), float64(colour.B)
	y := red*r + (1-red-blue)*g + blue*b
	u, v := (b-y)/(2*(1-blue)), (r-y)/(2*(1-red))
	if !c.format.FullRange {
		y, u, v = 16+y*219/255, u*224/255, v*224/255
	}
	return ink{{B: uint8(y)}, {B: uint8(128 + u)}, {B: uint8(128 + v)}}
}

// fill paints whole 2x2 blocks, so that luma and chroma cover the same pixels.
func (c *canvas) fill(area image.Rectangle, colour ink) {
	area = image.Rectangle{area.Min.Div(2).Mul(2), area.Max.Div(2).Mul(2)}.Intersect(image.Rectangle{Max: c.size})
	if area.Empty() {
		return
	}
	for i, level := range colour {
		samples := planeArea(c.format, i, area)
		samples.Max = samples.Max.Sub(image.Pt(1, 1)) // gocv includes the far corner
		c.note(gocv.RectangleWithParams(&c.planes[i], samples, level, -1, gocv.Line8, 0))
	}
}

// tint mixes a colour, half and half, into the 2x2 blocks of an area whose middles are covered.
func (c *canvas) tint(area image.Rectangle, covers func(x, y float32) bool, colour ink) {
	mix := func(sample *byte, level color.RGBA) { *sample = byte((int(*sample) + int(level.B) + 1) / 2) }
	for y := area.Min.Y / 2; y < area.Max.Y/2; y++ {
		upper, lower, u, v := c.frame.Row(0, 2*y), c.frame.Row(0, 2*y+1), c.frame.Row(1, y), c.frame.Row(2, y)
		for x := area.Min.X / 2; x < area.Max.X/2; x++ {
			if covers(float32(2*x+1), float32(2*y+1)) {
				for _, luma := range [...]*byte{&upper[2*x], &upper[2*x+1], &lower[2*x], &lower[2*x+1]} {
					mix(luma, colour[0])
				}
				mix(&u[x], colour[1])
				mix(&v[x], colour[2])
			}
		}
	}
}

// stroke draws a straight line between two points that are in or near the picture.
func (c *canvas) stroke(from, to image.Point, colour ink) {
	from, to = c.within(from, image.Pt(1, 1)), c.within(to, image.Pt(1, 1))
	c.note(gocv.Line(&c.planes[0], from, to, colour[0], c.line()))
	for i := 1; i < len(colour); i++ {
		c.note(gocv.Line(&c.planes[i], from.Div(2), to.Div(2), colour[i], c.line()/2))
	}
}

// within moves the corner of something of a size, so that as much of it as can be is in the picture.
func (c *canvas) within(corner, size image.Point) image.Point {
	return image.Pt(max(0, min(corner.X, c.size.X-size.X)), max(0, min(corner.Y, c.size.Y-size.Y)))
}

// label is a text that has been measured: extent is that of its letters, and size that of its ground.
type label struct {
	text         string
	scale        float64
	weight       int
	extent, size image.Point
}

func (c *canvas) label(text string, enlarged float64) label {
	l := label{text: text, scale: max(0.33, float64(max(c.size.X, c.size.Y))/2500) * enlarged}
	l.weight = max(1, int(math.Round(l.scale*2)))
	extent, descent := gocv.GetTextSizeWithBaseline(text, font, l.scale, l.weight)
	l.extent, l.size = extent, extent.Add(image.Pt(2*c.line()+2, descent+c.line()+2))
	return l
}

// write puts a label, black on a colour, as near to a top left corner as the picture allows.
func (c *canvas) write(l label, corner image.Point, colour ink) {
	corner = c.within(corner, l.size)
	c.fill(image.Rectangle{corner, corner.Add(l.size)}, colour)
	black := c.levels(color.RGBA{})[0]
	start := corner.Add(image.Pt(c.line()+1, l.extent.Y+c.line()+1))
	c.note(gocv.PutTextWithParams(&c.planes[0], l.text, start, font, l.scale, black, l.weight, gocv.LineAA, false))
}
