package image

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"
	"unicode"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[draw](flowunit.Spec{
		Name: "draw", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Draws each object's box, name, track, score, attributes, points and mask on an upright copy of its frame. " +
			"If events is connected, it also draws the lines and zones, with their counts.",
	})
}

type draw struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.In[*media.Objects]
	Events  flowunit.In[*media.Events] `optional:"true"`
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
	var rules []media.Rule
	if events := d.unit.Events.Get(item); events != nil {
		rules = events.Rules
	}
	return paint(frame, func(c *canvas) {
		for _, rule := range rules {
			c.rule(rule)
		}
		// The surest object is drawn last, on top, and only the counts above that.
		for _, object := range slices.Backward(d.unit.Objects.Get(item).List) {
			c.object(object)
		}
		c.counts(rules)
	})
}

// Light colours, so that black text can be read on each. With nine, no vehicle or furniture of COCO looks like a person.
var palette = []color.RGBA{
	{R: 80, G: 230, B: 120}, {R: 255, G: 190, B: 60}, {R: 90, G: 200, B: 255}, {R: 255, G: 130, B: 170},
	{R: 240, G: 240, B: 90}, {R: 190, G: 160, B: 255}, {R: 90, G: 235, B: 220}, {R: 255, G: 150, B: 110},
	{R: 215, G: 215, B: 215},
}

func (c *canvas) object(object media.Object) {
	b := object.Box.Clip(c.size.X, c.size.Y)
	if b.Empty() {
		return
	}
	shade := uint(object.Class)
	if object.Track != 0 {
		shade = uint(object.Track - 1)
	}
	colour := c.levels(palette[shade%uint(len(palette))])
	box := image.Rect(int(b.Left), int(b.Top), int(b.Left+b.Width), int(b.Top+b.Height))
	if object.Mask != nil {
		c.tint(box, object.Covers, colour)
	}
	c.fill(image.Rect(box.Min.X, box.Min.Y, box.Max.X, box.Min.Y+c.line()), colour)
	c.fill(image.Rect(box.Min.X, box.Max.Y-c.line(), box.Max.X, box.Max.Y), colour)
	c.fill(image.Rect(box.Min.X, box.Min.Y, box.Min.X+c.line(), box.Max.Y), colour)
	c.fill(image.Rect(box.Max.X-c.line(), box.Min.Y, box.Max.X, box.Max.Y), colour)
	c.points(object.Points, colour)

	name, attributes := captions(object)
	label := c.label(fmt.Sprintf("%s %.2f%s", name, object.Score, attributes), 1)
	if label.extent.X > 3*box.Dx() { // so long a label would hide the neighbours
		label = c.label(name+attributes, 1)
	}
	corner := image.Pt(box.Min.X, box.Min.Y-label.size.Y)
	if corner.Y < 0 && box.Dy() < 3*label.size.Y { // with no room above, it would hide a small object
		corner.Y = box.Max.Y
	}
	c.write(label, corner, colour)
}

// writable reports whether a text is ASCII, which is all that OpenCV's font has.
func writable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

func captions(object media.Object) (name, attributes string) {
	if name = object.Label; !writable(name) {
		name = fmt.Sprintf("class %d", object.Class)
	}
	if object.Track != 0 {
		name = fmt.Sprintf("#%d %s", object.Track, name)
	}
	for _, attribute := range object.Attributes {
		// ImageNet's labels are lists of synonyms, which would run across the picture.
		if label, _, _ := strings.Cut(attribute.Label, ", "); label != "" && writable(label) {
			attributes += ", " + label
		}
	}
	return name, attributes
}

// COCO's joints are the nose, and then left and right of the eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
const cocoJoints = 17

var cocoLimbs = [...][2]int{
	{0, 1}, {0, 2}, {1, 3}, {2, 4}, // head
	{5, 6}, {5, 11}, {6, 12}, {11, 12}, // trunk
	{5, 7}, {7, 9}, {6, 8}, {8, 10}, // arms
	{11, 13}, {13, 15}, {12, 14}, {14, 16}, // legs
}

// points draws those that the model has seen, or all if it gives them no scores.
func (c *canvas) points(points []media.Point, colour ink) {
	scored := slices.ContainsFunc(points, func(p media.Point) bool { return p.Score != 0 })
	place := func(i int) (image.Point, bool) {
		p := points[i]
		within := p.X >= 0 && p.Y >= 0 && p.X <= float32(c.size.X) && p.Y <= float32(c.size.Y)
		return image.Pt(int(p.X), int(p.Y)), within && (p.Score >= 0.5 || !scored)
	}
	if len(points) == cocoJoints {
		for _, limb := range cocoLimbs {
			from, shown := place(limb[0])
			if to, both := place(limb[1]); shown && both {
				c.stroke(from, to, colour)
			}
		}
	}
	for i := range points {
		if at, shown := place(i); shown {
			c.fill(image.Rectangle{at, at}.Inset(-c.line()), colour)
		}
	}
}
