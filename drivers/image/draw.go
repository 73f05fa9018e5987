package image

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"
	"unicode"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[draw](flowunit.Spec{
		Name: "draw", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Draws each object's box, name, score and attributes on an upright copy of its frame.",
	})
}

type draw struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.In[*media.Objects]
	Drawn   flowunit.Out[*media.Frame] `port:"frames"`

	node *flowunit.Node
}

func (d *draw) Open(node *flowunit.Node) error {
	d.node = node
	return nil
}

func (d *draw) Start(*stream.Stream) (flowunit.Processor, error) { return &drawing{unit: d}, nil }

type drawing struct {
	unit   *draw
	scaler ffmpeg.Scaler
}

func (d *drawing) Close() error {
	d.scaler.Close()
	return nil
}

func (d *drawing) Process(item flowunit.Item) error {
	frame, err := Plain(d.unit.node.Device, d.unit.Frames.Get(item), &d.scaler)
	if err != nil {
		return err
	}
	d.unit.Drawn.Put(item, frame)
	c := canvas{format: frame.Format, size: image.Pt(frame.Width, frame.Height)}
	for i := range c.planes {
		if c.planes[i], err = cv.Plane(frame, i); err != nil {
			return err
		}
		defer c.planes[i].Close()
	}
	// The surest object is drawn last, on top.
	for _, object := range slices.Backward(d.unit.Objects.Get(item).List) {
		c.object(object)
	}
	return c.err
}

// canvas draws straight on the planes of a plain frame, so that no RGB picture is needed.
type canvas struct {
	planes [3]gocv.Mat
	format media.Format
	size   image.Point
	err    error
}

// Light colours, so that black text can be read on each. With nine, no vehicle or furniture of COCO looks like a person.
var palette = []color.RGBA{
	{R: 80, G: 230, B: 120}, {R: 255, G: 190, B: 60}, {R: 90, G: 200, B: 255}, {R: 255, G: 130, B: 170},
	{R: 240, G: 240, B: 90}, {R: 190, G: 160, B: 255}, {R: 90, G: 235, B: 220}, {R: 255, G: 150, B: 110},
	{R: 215, G: 215, B: 215},
}

func (c *canvas) object(object media.Object) {
	const font = gocv.FontHersheySimplex
	long := float64(max(c.size.X, c.size.Y))
	line, scale := 2*max(1, int(math.Round(long/1200))), max(0.33, long/2500)
	weight := max(1, int(math.Round(scale*2)))
	colour := palette[uint(object.Class)%uint(len(palette))]

	b := object.Box.Clip(c.size.X, c.size.Y)
	if b.Empty() {
		return
	}
	box := image.Rect(int(b.Left), int(b.Top), int(b.Left+b.Width), int(b.Top+b.Height))
	c.fill(image.Rect(box.Min.X, box.Min.Y, box.Max.X, box.Min.Y+line), colour)
	c.fill(image.Rect(box.Min.X, box.Max.Y-line, box.Max.X, box.Max.Y), colour)
	c.fill(image.Rect(box.Min.X, box.Min.Y, box.Min.X+line, box.Max.Y), colour)
	c.fill(image.Rect(box.Max.X-line, box.Min.Y, box.Max.X, box.Max.Y), colour)

	name, attributes := captions(object)
	text := fmt.Sprintf("%s %.2f%s", name, object.Score, attributes)
	extent, descent := gocv.GetTextSizeWithBaseline(text, font, scale, weight)
	if extent.X > 3*box.Dx() { // so long a label would hide the neighbours
		text = name + attributes
		extent, descent = gocv.GetTextSizeWithBaseline(text, font, scale, weight)
	}
	size := extent.Add(image.Pt(2*line+2, descent+line+2))
	corner := image.Pt(max(0, min(box.Min.X, c.size.X-size.X)), max(0, box.Min.Y-size.Y))
	if box.Min.Y < size.Y && box.Dy() < 3*size.Y { // with no room above, it would hide a small object
		corner.Y = max(0, min(box.Max.Y, c.size.Y-size.Y))
	}
	c.fill(image.Rectangle{corner, corner.Add(size)}, colour)
	black := c.levels(color.RGBA{})[0]
	c.note(gocv.PutTextWithParams(&c.planes[0], text, corner.Add(image.Pt(line+1, extent.Y+line+1)), font, scale, black, weight, gocv.LineAA, false))
}

// captions words an object in ASCII, which is all that OpenCV's font has.
func captions(object media.Object) (name, attributes string) {
	foreign := func(r rune) bool { return r > unicode.MaxASCII }
	if name = object.Label; strings.ContainsFunc(name, foreign) {
		name = fmt.Sprintf("class %d", object.Class)
	}
	for _, attribute := range object.Attributes {
		if attribute.Label != "" && !strings.ContainsFunc(attribute.Label, foreign) {
			attributes += ", " + attribute.Label
		}
	}
	return name, attributes
}

// fill paints whole 2x2 blocks, so that luma and chroma cover the same pixels.
func (c *canvas) fill(area image.Rectangle, colour color.RGBA) {
	half := image.Rectangle{area.Min.Div(2), area.Max.Div(2)}
	for i, level := range c.levels(colour) {
		if area = half; i == 0 {
			area = image.Rectangle{half.Min.Mul(2), half.Max.Mul(2)}
		}
		if area = area.Intersect(image.Rect(0, 0, c.planes[i].Cols(), c.planes[i].Rows())); !area.Empty() {
			region := c.planes[i].Region(area)
			region.SetTo(gocv.Scalar{Val1: float64(level.B)})
			c.note(region.Close())
		}
	}
}

// levels returns a colour's Y, U and V, each where gocv reads a first channel.
func (c *canvas) levels(colour color.RGBA) [3]color.RGBA {
	red, blue := c.format.Matrix.Weights()
	r, g, b := float64(colour.R), float64(colour.G), float64(colour.B)
	y := red*r + (1-red-blue)*g + blue*b
	u, v := (b-y)/(2*(1-blue)), (r-y)/(2*(1-red))
	if !c.format.FullRange {
		y, u, v = 16+y*219/255, u*224/255, v*224/255
	}
	return [3]color.RGBA{{B: uint8(y)}, {B: uint8(128 + u)}, {B: uint8(128 + v)}}
}

func (c *canvas) note(err error) { c.err = errors.Join(c.err, err) }
