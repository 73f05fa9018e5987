package python

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/frameloom/frameloom/media"
)

// appendObject writes the record that frameloom_objects.py describes. JSON would cost more than all the rest of a call.
func appendObject(to []byte, o *media.Object) []byte {
	to = appendFloats(to, o.Score, o.Box.Left, o.Box.Top, o.Box.Width, o.Box.Height)
	to = order.AppendUint64(order.AppendUint64(to, uint64(o.Class)), uint64(o.Track))
	var mask media.Mask
	if o.Mask != nil {
		mask = *o.Mask
	}
	to = append(appendLengths(to, len(o.Label), len(o.Points), len(o.Embedding), len(o.Attributes), mask.Height, mask.Width), o.Label...)
	for _, p := range o.Points {
		to = appendFloats(to, p.X, p.Y, p.Score)
	}
	to = appendFloats(to, o.Embedding...)
	for _, a := range o.Attributes {
		to = append(append(appendLengths(appendFloats(to, a.Score), len(a.Name), len(a.Label)), a.Name...), a.Label...)
	}
	to, _ = binary.Append(to, order, mask.Cells) // it fails only for a type of no fixed size
	return to
}

func appendFloats(to []byte, values ...float32) []byte {
	for _, v := range values {
		to = order.AppendUint32(to, math.Float32bits(v))
	}
	return to
}

func appendLengths(to []byte, lengths ...int) []byte {
	for _, n := range lengths {
		to = order.AppendUint32(to, uint32(n))
	}
	return to
}

func readObjects(data []byte) (list []media.Object, err error) {
	r := &records{rest: data}
	for len(r.rest) > 0 {
		o := media.Object{
			Score: r.float(), Box: media.Box{Left: r.float(), Top: r.float(), Width: r.float(), Height: r.float()},
			Class: int(r.whole()), Track: r.whole(),
		}
		label, points, embedding, attributes := r.length(), r.length(), r.length(), r.length()
		rows, columns := r.length(), r.length()
		o.Label = string(r.take(label))
		for range points {
			o.Points = append(o.Points, media.Point{X: r.float(), Y: r.float(), Score: r.float()})
		}
		if embedding > 0 {
			o.Embedding = make([]float32, embedding)
		}
		for i := range o.Embedding {
			o.Embedding[i] = r.float()
		}
		for range attributes {
			score, name, label := r.float(), r.length(), r.length()
			o.Attributes = append(o.Attributes, media.Attribute{Name: string(r.take(name)), Label: string(r.take(label)), Score: score})
		}
		if cells := r.take(rows * columns); len(cells) > 0 {
			o.Mask = &media.Mask{Width: columns, Height: rows, Cells: make([]bool, len(cells))}
			for i, cell := range cells {
				o.Mask.Cells[i] = cell != 0
			}
		}
		list = append(list, o)
	}
	if r.short {
		return nil, errors.New("the objects from Python are cut short")
	}
	return list, nil
}

// records gives zeros once it has run short.
type records struct {
	rest  []byte
	short bool
}

func (r *records) take(n int) (taken []byte) {
	if n > len(r.rest) {
		r.rest, r.short = nil, true
		return make([]byte, 8)
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *records) float() float32 { return math.Float32frombits(order.Uint32(r.take(4))) }
func (r *records) whole() int64   { return int64(order.Uint64(r.take(8))) }

// length never exceeds what is left.
func (r *records) length() int {
	n := int(order.Uint32(r.take(4)))
	if n > len(r.rest) {
		r.rest, r.short, n = nil, true, 0
	}
	return n
}
