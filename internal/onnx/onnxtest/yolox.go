package onnxtest

import (
	"cmp"

	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// RedCells describes a tiny model in YOLOX's form that really looks at its
// picture: each 32x32 cell of the input that is red is an object of class 2.
type RedCells struct {
	// Side is the input's; the default is 416. Batch is its first axis; the default is 1, and -1 is free.
	Side, Batch int
	// Classes is 80 by default, and Element float32.
	Classes int
	Element media.Element
	NHWC    bool
	// Global makes boxes depend on the whole input, padding included, so that a fitted input moves them.
	Global bool
	// Baked makes it give pixels, by a grid and sizes that are constants.
	Baked bool
}

// Build returns the model.
func (r RedCells) Build() *Builder {
	b := &Builder{}
	side, batch, classes := cmp.Or(r.Side, 416), cmp.Or(r.Batch, 1), cmp.Or(r.Classes, 80)
	var picture string
	if element := cmp.Or(r.Element, media.Float32); r.NHWC {
		picture = b.Op("Transpose", b.Cast(b.Input("images", element, batch, side, side, 3), media.Float32), Ints("perm", 0, 3, 1, 2))
	} else {
		picture = b.Cast(b.Input("images", element, batch, 3, side, side), media.Float32)
	}
	var levels []any
	var corners, strides []float32
	for _, stride := range []int{8, 16, 32} {
		cells := b.Op("AveragePool", picture, Ints("kernel_shape", stride, stride), Ints("strides", stride, stride))
		layer := func(in string, weights, biases []float32) string {
			return b.Op("Conv", in, b.Floats(weights, len(biases), 3, 1, 1), b.Floats(biases, len(biases)))
		}
		box := layer(cells, make([]float32, 12), []float32{0.5, 0.5, 0, 0})
		if r.Global {
			everywhere := b.Op("Add", b.Op("Sub", cells, cells), b.Op("GlobalAveragePool", picture))
			box = layer(everywhere, append([]float32{0, 0.05, 0}, make([]float32, 9)...), []float32{0, 0.5, 0, 0})
		}
		redness, classBiases := make([]float32, 3), make([]float32, classes)
		if classBiases[2] = 6; stride == 32 {
			redness = []float32{-0.1, -0.1, 0.1} // the channels are blue, green and red
		}
		object := b.Op("Sigmoid", layer(cells, redness, []float32{-20}))
		class := b.Op("Sigmoid", layer(cells, make([]float32, 3*classes), classBiases))
		level := b.Op("Concat", box, object, class, onnx.EncodeInt("axis", 1))
		across, count := side/stride, -1
		if r.Baked {
			count = across * across
		}
		for cell := range count {
			corners, strides = append(corners, float32(cell%across), float32(cell/across)), append(strides, float32(stride))
		}
		levels = append(levels, b.Op("Reshape", level, b.Int64s(0, int64(5+classes), int64(count))))
	}
	rows := b.Op("Transpose", b.Op("Concat", append(levels, onnx.EncodeInt("axis", 2))...), Ints("perm", 0, 2, 1))
	if r.Baked {
		part := func(from, to int64) string { return b.Op("Slice", rows, b.Int64s(from), b.Int64s(to), b.Int64s(2)) }
		scale := b.Floats(strides, len(strides), 1)
		centres := b.Op("Mul", b.Op("Add", part(0, 2), b.Floats(corners, 1, len(strides), 2)), scale)
		rows = b.Op("Concat", centres, b.Op("Mul", b.Op("Exp", part(2, 4)), scale), part(4, int64(5+classes)), onnx.EncodeInt("axis", 2))
	}
	if r.Element == media.Float16 {
		b.Output("output", b.Cast(rows, media.Float16), media.Float16)
	} else {
		b.Output("output", rows, media.Float32, batch, 21*side*side/1024, 5+classes)
	}
	return b
}
