package detect

import (
	"image"

	"github.com/frameloom/frameloom/media"
)

// pose is how many joints a model gives, and how many values of each: x, y and perhaps a score.
type pose [2]int

var cocoPose = pose{17, 3}

func isPose(said []int) bool {
	return len(said) == 2 && said[0] > 0 && said[0] <= 1000 && (said[1] == 2 || said[1] == 3)
}

// prototypeStride is the pixels of the input along one of a mask's prototypes.
const prototypeStride = 4

// extras returns the values of a cell that follow the classes in a YOLOv8 output.
func (p *profile) extras(output media.Tensor, cell int) []float32 {
	values, cells := media.Values[float32](output), output.Shape[2]
	list := make([]float32, output.Shape[1]-4-p.classes)
	for i := range list {
		list[i] = values[(4+p.classes+i)*cells+cell]
	}
	return list
}

// joints returns those of a candidate, in pixels of the input. Any that has no score of its own has the object's.
func (p *profile) joints(outputs []media.Tensor, c *candidate) []media.Point {
	values, points := p.extras(outputs[p.outputs[0]], c.cell), make([]media.Point, p.pose[0])
	for i := range points {
		joint := values[i*p.pose[1]:][:p.pose[1]]
		if points[i] = (media.Point{X: joint[0], Y: joint[1], Score: c.Score}); len(joint) > 2 {
			points[i].Score = joint[2]
		}
	}
	return points
}

// mask returns a cell's mask over a box of the input: where the weighted sum of the prototypes, enlarged smoothly, is positive.
func (p *profile) mask(outputs []media.Tensor, cell int, box media.Box) *media.Mask {
	prototypes := outputs[p.outputs[1]]
	values, width, height := media.Values[float32](prototypes), prototypes.Shape[3], prototypes.Shape[2]
	// between returns the samples on both sides of a place, and the share of the second.
	between := func(at float32, samples int) (int, int, float32) {
		at = max(0, at/prototypeStride-0.5)
		first := min(int(at), samples-1)
		return first, min(first+1, samples-1), at - float32(first)
	}
	left, _, _ := between(box.Left, width)
	top, _, _ := between(box.Top, height)
	_, right, _ := between(box.Left+box.Width, width)
	_, bottom, _ := between(box.Top+box.Height, height)
	under := image.Pt(right-left+1, bottom-top+1) // only this part is summed
	sums := make([]float32, under.X*under.Y)
	for i, weight := range p.extras(outputs[p.outputs[0]], cell) {
		for y := range under.Y {
			row := sums[y*under.X:][:under.X]
			for x, value := range values[(i*height+top+y)*width+left:][:under.X] {
				row[x] += weight * value
			}
		}
	}
	return media.NewMask(box, func(x, y float32) bool {
		x0, x1, across := between(x, width)
		y0, y1, down := between(y, height)
		along := func(y int) float32 {
			row := sums[(y-top)*under.X:]
			return row[x0-left]*(1-across) + row[x1-left]*across
		}
		return along(y0)*(1-down)+along(y1)*down > 0
	})
}
