// Package jsonline gives objects the shape that the jsonl sink writes, for those who send them over HTTP.
package jsonline

import (
	"math"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// Line is objects as jsonl writes them.
type Line struct {
	Source  string   `json:"source"`
	Frame   int64    `json:"frame"`
	Part    *int     `json:"part,omitempty"`
	Time    float64  `json:"pts"`
	Width   int      `json:"width"`
	Height  int      `json:"height"`
	Objects []object `json:"objects"`
}

type object struct {
	Label      string               `json:"label"`
	Class      int                  `json:"class"`
	Score      any                  `json:"score"`
	Box        [4]any               `json:"box"`
	Embedding  []any                `json:"embedding,omitempty"`
	Attributes map[string]attribute `json:"attributes,omitempty"`
}

type attribute struct {
	Label string `json:"label"`
	Score any    `json:"score"`
}

// Of returns the line of an item. It shares no memory with the objects.
func Of(item flowunit.Item, objects *media.Objects) Line {
	stamp := item.Stamp()
	l := Line{item.Source().Name, stamp.Frame, nil, round(stamp.Time.Seconds(), 1e6), objects.Width, objects.Height, []object{}}
	if item.Lineage().Stream.Depth > 0 {
		l.Part = &stamp.Part
	}
	for _, o := range objects.List {
		// The edges are rounded, not the sizes, so that a clipped box stays inside the picture.
		left, top := round(o.Box.Left, 10), round(o.Box.Top, 10)
		width, height := round(round(o.Box.Left+o.Box.Width, 10)-left, 10), round(round(o.Box.Top+o.Box.Height, 10)-top, 10)
		out := object{o.Label, o.Class, finite(round(o.Score, 1e3)), [4]any{finite(left), finite(top), finite(width), finite(height)}, nil, map[string]attribute{}}
		for _, value := range o.Embedding {
			out.Embedding = append(out.Embedding, finite(value))
		}
		for _, a := range o.Attributes {
			out.Attributes[a.Name] = attribute{a.Label, finite(round(a.Score, 1e3))}
		}
		l.Objects = append(l.Objects, out)
	}
	return l
}

func round[F float32 | float64](value F, steps float64) float64 {
	return math.Round(float64(value)*steps) / steps
}

// finite makes null of what JSON has no number for.
func finite[F float32 | float64](value F) any {
	if v := float64(value); math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return value
}
