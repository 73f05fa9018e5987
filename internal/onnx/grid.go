package onnx

import (
	"encoding/binary"
	"image"
	"slices"

	"github.com/frameloom/frameloom/media"
)

// sides returns the width and height of a picture tensor.
func sides(shape media.Shape) image.Point {
	if len(shape) != 4 {
		return image.Point{}
	}
	if shape[1] != 3 && shape[3] == 3 {
		return image.Pt(shape[2], shape[1])
	}
	return image.Pt(shape[3], shape[2])
}

// level is the cells of one stride, across and down, before and after the input shrinks.
type level struct{ from, to image.Point }

// grid is the levels of a YOLO model, from stride 8 on.
type grid []level

// anchors is how many boxes YOLOv5 has in a cell.
const anchors = 3

// regrid returns, by name, the constants that must change when the input shrinks. YOLO exports bake in
// the place, stride and anchor of each cell, which are cut down to the cells that are left, and the sizes to
// reshape to. Both are told by their lengths alone, so the result must be compared with the original before it is trusted.
func (m *Model) regrid(from, to image.Point) map[string]Message {
	if from == to || min(to.X, to.Y) <= 0 || to.X > from.X || to.Y > from.Y {
		return nil
	}
	var g grid
	for stride := 8; stride <= 64 && (from.X|from.Y|to.X|to.Y)%stride == 0; stride *= 2 {
		g = append(g, level{from.Div(stride), to.Div(stride)})
	}
	changed := map[string]Message{}
	for name, constant := range m.constants {
		if cut := g.cut(constant); cut != nil {
			changed[name] = cut
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, node := range m.Nodes {
		if (node.Op == "Reshape" || node.Op == "Expand" || node.Op == "Resize") && len(node.Inputs) > 1 {
			name := node.Inputs[len(node.Inputs)-1]
			var shape media.Shape
			for _, length := range m.integers[name] {
				shape = append(shape, int(length))
			}
			if shape = g.resize(shape); shape != nil {
				var raw []byte
				for _, length := range shape {
					raw = binary.LittleEndian.AppendUint64(raw, uint64(length))
				}
				changed[name] = encodeTensor(media.Int64, media.Shape{len(shape)}, raw)
			}
		}
	}
	return changed
}

func encodeTensor(element media.Element, shape media.Shape, raw []byte) Message {
	return Message{}.Int(tensorDims, shape...).Int(tensorElement, Code(element)).Bytes(tensorRaw, raw)
}

// run is the levels that lie one after another along an axis, each as many times as it has anchors.
type run struct {
	levels  grid
	repeats int
}

func (r run) lengths() (from, to int) {
	for _, l := range r.levels {
		from, to = from+r.repeats*l.from.X*l.from.Y, to+r.repeats*l.to.X*l.to.Y
	}
	return from, to
}

// find returns the cells in a shape, and the axes from first up to end that hold them: rows and columns, or
// one for all. The last axes count, since there may be as many classes as rows. With no cells, end is 0.
func (g grid) find(shape media.Shape) (cells run, first, end int) {
	for axis, length := range slices.Backward(shape) {
		for i, l := range g {
			if axis > 1 && l.from == image.Pt(length, shape[axis-1]) {
				return run{g[i : i+1], 1}, axis - 1, axis + 1
			}
			for _, cells := range []run{{g[:i+1], 1}, {g[:i+1], anchors}, {g[i : i+1], 1}, {g[i : i+1], anchors}} {
				// Channels may be as many as the cells of one level, but come before them.
				if from, _ := cells.lengths(); from == length && (len(cells.levels) > 2 || len(cells.levels) == 1 && axis > 0 && axis >= len(shape)-2) {
					return cells, axis, axis + 1
				}
			}
		}
	}
	return run{}, 0, 0
}

// resize returns a shape with the cells that are left, or nil if it has none or leaves their number open.
func (g grid) resize(shape media.Shape) media.Shape {
	cells, first, end := g.find(shape)
	if end == 0 || slices.Contains(shape[end:], -1) {
		return nil
	}
	shape = slices.Clone(shape)
	if _, shape[first] = cells.lengths(); end-first == 2 {
		shape[first], shape[first+1] = cells.levels[0].to.Y, cells.levels[0].to.X
	}
	return shape
}

// cut returns a constant with only the top left cells of each level, or nil if it has no value for each cell.
func (g grid) cut(constant []byte) Message {
	var r reader
	shape, element := media.Shape(r.ints(constant, tensorDims)), ElementOf(r.find(constant, tensorElement).varint)
	raw := r.find(constant, tensorRaw).bytes
	if raw == nil {
		raw = r.find(constant, tensorFloats).bytes
	}
	cells, first, end := g.find(shape)
	weights := len(cells.levels) == 1 && shape[0] != 1
	if end == 0 || weights || len(raw) == 0 || slices.Min(shape) <= 0 || len(raw) != shape.Count()*element.Size() {
		return nil
	}
	cell := shape[end:].Count() * element.Size()
	var kept []byte
	for range shape[:first].Count() {
		for _, l := range cells.levels {
			for range cells.repeats {
				for row := range l.to.Y {
					kept = append(kept, raw[row*l.from.X*cell:][:l.to.X*cell]...)
				}
				raw = raw[l.from.X*l.from.Y*cell:]
			}
		}
	}
	return encodeTensor(element, g.resize(shape), kept)
}
