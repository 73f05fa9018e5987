// Package jsonline writes a frame's objects, or an event, as one line of JSON: the same in files, over HTTP and for brokers.
package jsonline

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// Start is how every line begins.
const Start = `{"source":`

const timeField = `,"time":"2006-01-02T15:04:05.000Z"`

// Format remembers the texts that it has quoted, so that a stream's lines need no allocation. The zero value is ready.
type Format struct{ quoted map[string][]byte }

// Line is one line of a source, which encodes as itself.
type Line struct {
	Source string
	json.RawMessage
}

// Of returns the line of an item.
func Of(item flowunit.Item, objects *media.Objects) Line {
	return Line{item.Source().Name, new(Format).Append(nil, item, objects)}
}

// Append adds an item's line, without its end, to b.
func (f *Format) Append(b []byte, item flowunit.Item, objects *media.Objects) []byte {
	stamp := item.Stamp()
	b = f.text(append(b, Start...), item.Source().Name)
	b = strconv.AppendInt(append(b, `,"frame":`...), stamp.Frame, 10)
	if item.Lineage().Stream.Depth > 0 {
		b = strconv.AppendInt(append(b, `,"part":`...), int64(stamp.Part), 10)
	}
	b = number(append(b, `,"pts":`...), stamp.Time.Seconds(), 1e6)
	if item.Source().Live {
		b = item.Arrived().UTC().AppendFormat(b, timeField)
	}
	b = strconv.AppendInt(append(b, `,"width":`...), int64(objects.Width), 10)
	b = strconv.AppendInt(append(b, `,"height":`...), int64(objects.Height), 10)
	if objects.Basis != media.Detected {
		b = f.text(append(b, `,"basis":`...), objects.Basis.String())
	}
	b = append(b, `,"objects":[`...)
	for i := range objects.List {
		if i > 0 {
			b = append(b, ',')
		}
		b = f.object(b, &objects.List[i])
	}
	return append(b, "]}"...)
}

func (f *Format) object(b []byte, o *media.Object) []byte {
	b = f.text(append(b, `{"label":`...), o.Label)
	b = strconv.AppendInt(append(b, `,"class":`...), int64(o.Class), 10)
	b = number(append(b, `,"score":`...), float64(o.Score), 1e3)
	// The edges are rounded, not the sizes, so that a clipped box stays inside the picture.
	tenths := func(edge float32) float64 { return math.Round(float64(edge)*10) / 10 }
	left, top := tenths(o.Box.Left), tenths(o.Box.Top)
	b = number(append(b, `,"box":[`...), left, 10)
	for _, value := range [...]float64{top, tenths(o.Box.Left+o.Box.Width) - left, tenths(o.Box.Top+o.Box.Height) - top} {
		b = number(append(b, ','), value, 10)
	}
	b = append(b, ']')
	if o.Track != 0 {
		b = strconv.AppendInt(append(b, `,"track":`...), o.Track, 10)
	}
	b = embedding(mask(points(b, o.Points), o.Mask), o.Embedding)
	return append(f.attributes(b, o.Attributes), '}')
}

func points(b []byte, list []media.Point) []byte {
	if len(list) == 0 {
		return b
	}
	b = append(b, `,"points":[`...)
	for _, p := range list {
		b = number(append(b, '['), float64(p.X), 10)
		b = number(append(b, ','), float64(p.Y), 10)
		b = append(number(append(b, ','), float64(p.Score), 1e3), "],"...)
	}
	return append(b[:len(b)-1], ']')
}

// mask writes the lengths of the runs of cells, row by row, that are in turn outside the object and inside it.
func mask(b []byte, m *media.Mask) []byte {
	if m == nil {
		return b
	}
	b = strconv.AppendInt(append(b, `,"mask":{"width":`...), int64(m.Width), 10)
	b = strconv.AppendInt(append(b, `,"height":`...), int64(m.Height), 10)
	b = append(b, `,"runs":[`...)
	run, inside := int64(0), false
	for _, cell := range m.Cells {
		if cell != inside {
			b, run, inside = append(strconv.AppendInt(b, run, 10), ','), 0, cell
		}
		run++
	}
	return append(strconv.AppendInt(b, run, 10), "]}"...)
}

// embedding does not round, since the scale of the values is the model's own.
func embedding(b []byte, values []float32) []byte {
	if len(values) == 0 {
		return b
	}
	b = append(b, `,"embedding":[`...)
	for _, value := range values {
		if v := float64(value); math.IsNaN(v) || math.IsInf(v, 0) {
			b = append(b, "null,"...)
		} else {
			b = append(strconv.AppendFloat(b, v, 'g', -1, 32), ',')
		}
	}
	return append(b[:len(b)-1], ']')
}

// attributes writes only the last of those that share a name, so that keys are unique.
func (f *Format) attributes(b []byte, list []media.Attribute) []byte {
	if len(list) == 0 {
		return b
	}
	b = append(b, `,"attributes":{`...)
	for i, a := range list {
		if slices.ContainsFunc(list[i+1:], func(later media.Attribute) bool { return later.Name == a.Name }) {
			continue
		}
		b = f.text(append(f.text(b, a.Name), `:{"label":`...), a.Label)
		b = append(number(append(b, `,"score":`...), float64(a.Score), 1e3), "},"...)
	}
	return append(b[:len(b)-1], '}')
}

// number rounds to the nearest 1/steps.
func number(b []byte, value, steps float64) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(b, "null"...)
	}
	return strconv.AppendFloat(b, math.Round(value*steps)/steps, 'f', -1, 64)
}

func (f *Format) text(b []byte, text string) []byte {
	const mostKept = 1000
	quoted, ok := f.quoted[text]
	if !ok {
		quoted = quote(text)
		if f.quoted == nil {
			f.quoted = map[string][]byte{}
		}
		if len(f.quoted) < mostKept {
			f.quoted[text] = quoted
		}
	}
	return append(b, quoted...)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(spelledOut(text)) // any string can be
	return quoted
}

// spelledOut writes bytes that are not UTF-8 as \xNN. JSON would make them all one character, and two names the same.
func spelledOut(text string) string {
	var b []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			b = fmt.Appendf(b, `\x%02x`, text[0])
		} else {
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
	return string(b)
}
