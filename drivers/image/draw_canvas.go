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
	frame *media.Frame
	luma  gocv.Mat
	size  image.Point
	// line is the width of a stroke, which is even, and scale that of text. Both suit the picture's size.
	line  int
	scale float64
	err   error
}

// paint lets a function draw on a plain frame.
func paint(frame *media.Frame, draw func(*canvas)) error {
	luma, err := cv.Plane(frame, 0)
	if err != nil {
		return err
	}
	long := float64(max(frame.Width, frame.Height))
	c := canvas{
		frame: frame, luma: luma, size: image.Pt(frame.Width, frame.Height),
		line: 2 * max(1, int(math.Round(long/1200))), scale: max(0.33, long/2500),
	}
	draw(&c)
	return errors.Join(c.err, luma.Close())
}

// ink is a colour's Y, U and V.
type ink [3]byte

func (c *canvas) ink(colour color.RGBA) ink {
	red, blue := c.frame.Format.Matrix.Weights()
	r, g, b := float64(colour.R), float64(colour.G), float64(colour.B)
	y := red*r + (1-red-blue)*g + blue*b
	u, v := (b-y)/(2*(1-blue)), (r-y)/(2*(1-red))
	if !c.frame.Format.FullRange {
		y, u, v = 16+y*219/255, u*224/255, v*224/255
	}
	return ink{byte(y), byte(128 + u), byte(128 + v)}
}

// fill paints whole 2x2 blocks, so that luma and chroma cover the same pixels.
func (c *canvas) fill(area image.Rectangle, colour ink) {
	area = image.Rectangle{area.Min.Div(2).Mul(2), area.Max.Div(2).Mul(2)}.Intersect(image.Rectangle{Max: c.size})
	for i, level := range colour {
		own, plane := planeArea(c.frame.Format, i, area), c.frame.Planes[i]
		for y := own.Min.Y; y < own.Max.Y; y++ {
			row := plane.Bytes[y*plane.Stride:][own.Min.X:own.Max.X]
			for x := range row {
				row[x] = level
			}
		}
	}
}

// stroke draws a straight line between two points that are in or near the picture.
func (c *canvas) stroke(from, to image.Point, colour ink) {
	span := to.Sub(from)
	steps := max(span.X, -span.X, span.Y, -span.Y)/2 + 1
	for i := range steps + 1 {
		corner := from.Add(span.Mul(i).Div(steps)).Sub(image.Pt(c.line/2, c.line/2))
		corner = c.within(corner, image.Pt(c.line, c.line))
		c.fill(image.Rectangle{corner, corner.Add(image.Pt(c.line, c.line))}, colour)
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
	l := label{text: text, scale: c.scale * enlarged}
	l.weight = max(1, int(math.Round(l.scale*2)))
	extent, descent := gocv.GetTextSizeWithBaseline(text, font, l.scale, l.weight)
	l.extent, l.size = extent, extent.Add(image.Pt(2*c.line+2, descent+c.line+2))
	return l
}

// write puts a label, black on a colour, as near to a top left corner as the picture allows.
func (c *canvas) write(l label, corner image.Point, colour ink) {
	corner = c.within(corner, l.size)
	c.fill(image.Rectangle{corner, corner.Add(l.size)}, colour)
	black := color.RGBA{B: c.ink(color.RGBA{})[0]} // gocv reads a first channel there
	start := corner.Add(image.Pt(c.line+1, l.extent.Y+c.line+1))
	c.err = errors.Join(c.err, gocv.PutTextWithParams(&c.luma, l.text, start, font, l.scale, black, l.weight, gocv.LineAA, false))
}
