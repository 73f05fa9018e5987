package sink

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[jsonl](flowunit.Spec{
		Name: "jsonl", Kind: flowunit.Stream, Concurrent: true, SeesErrors: true, PerSource: true, Tuning: flowunit.Tuning{Waits: true},
		Help: "Writes a line of JSON for each frame, also when nothing was found. Inside an expand, each part of a frame has a line, with its number as part. " +
			"A camera's lines have the time at which the frame arrived.",
	})
}

type jsonl struct {
	Objects flowunit.In[*media.Objects] `live:"drop,1000"`

	Path      flowunit.Path `option:"path" default:"-" help:"A file, - for standard output, or a folder (ending in /) that gets a file for each source. With cameras or a service, one file is added to."`
	Overwrite bool          `option:"overwrite" help:"Replace files that exist."`

	target *target
	mu     sync.Mutex
	shared *output // of all streams, unless the target is a folder
}

func (u *jsonl) Validate() error { return validPath(u.Path) }

func (u *jsonl) Open(node *flowunit.Node) error {
	u.target = newTarget(node, u.Path, ".jsonl", u.Overwrite)
	return nil
}

func (u *jsonl) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	u.target.appends = openEnded(plan)
	return u.target.plan(plan)
}

func (u *jsonl) Start(st *stream.Stream) (flowunit.Processor, error) {
	if u.target.start(st) {
		return discard{}, nil
	}
	return &lines{unit: u, stream: st, quoted: map[string][]byte{}}, nil
}

func (u *jsonl) Close() (err error) {
	if u.shared != nil {
		err = u.shared.finish(whole)
	}
	return errors.Join(err, u.target.close())
}

const lineStart = `{"source":`

// lines writes one stream.
type lines struct {
	losses
	unit   *jsonl
	stream *stream.Stream
	own    *output
	line   []byte
	quoted map[string][]byte
}

func (l *lines) Process(item flowunit.Item) error {
	if err := l.see(item); err != nil {
		return err
	}
	l.line = l.format(item, l.unit.Objects.Get(item))
	return failure(l.stream, l.write(item, l.line))
}

func (l *lines) write(item flowunit.Item, line []byte) (err error) {
	u, out := l.unit, &l.own
	if u.target.folder == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		out = &u.shared
	}
	if *out == nil {
		if *out, err = u.target.create(l.stream, arrival(item)); err != nil {
			return err
		}
	}
	err = (*out).writeLine(line)
	if err != nil && ((*out).appended || (*out).dated && l.stream.Live) {
		(*out).abandon(whole)
		*out = nil
	}
	return err
}

func (l *lines) format(item flowunit.Item, objects *media.Objects) []byte {
	stamp := item.Stamp()
	b := l.text(append(l.line[:0], lineStart...), l.stream.Name)
	b = strconv.AppendInt(append(b, `,"frame":`...), stamp.Frame, 10)
	if item.Lineage().Stream.Depth > 0 {
		b = strconv.AppendInt(append(b, `,"part":`...), int64(stamp.Part), 10)
	}
	b = number(append(b, `,"pts":`...), stamp.Time.Seconds(), 1e6)
	if l.stream.Live {
		b = arrival(item).UTC().AppendFormat(b, `,"time":"2006-01-02T15:04:05.000Z"`)
	}
	b = strconv.AppendInt(append(b, `,"width":`...), int64(objects.Width), 10)
	b = strconv.AppendInt(append(b, `,"height":`...), int64(objects.Height), 10)
	b = append(b, `,"objects":[`...)
	for i, o := range objects.List {
		if i > 0 {
			b = append(b, ',')
		}
		b = l.text(append(b, `{"label":`...), o.Label)
		b = strconv.AppendInt(append(b, `,"class":`...), int64(o.Class), 10)
		b = number(append(b, `,"score":`...), float64(o.Score), 1e3)
		// The edges are rounded, not the sizes, so that a clipped box stays inside the picture.
		tenths := func(edge float32) float64 { return math.Round(float64(edge)*10) / 10 }
		left, top := tenths(o.Box.Left), tenths(o.Box.Top)
		b = number(append(b, `,"box":[`...), left, 10)
		for _, value := range [...]float64{top, tenths(o.Box.Left+o.Box.Width) - left, tenths(o.Box.Top+o.Box.Height) - top} {
			b = number(append(b, ','), value, 10)
		}
		b = embedding(append(b, ']'), o.Embedding)
		b = append(l.attributes(b, o.Attributes), '}')
	}
	return append(b, "]}\n"...)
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
func (l *lines) attributes(b []byte, list []media.Attribute) []byte {
	if len(list) == 0 {
		return b
	}
	b = append(b, `,"attributes":{`...)
	for i, a := range list {
		if slices.ContainsFunc(list[i+1:], func(later media.Attribute) bool { return later.Name == a.Name }) {
			continue
		}
		b = l.text(append(l.text(b, a.Name), `:{"label":`...), a.Label)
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

func (l *lines) text(b []byte, text string) []byte {
	const mostKept = 1000
	quoted, ok := l.quoted[text]
	if !ok {
		quoted, _ = json.Marshal(spelledOut(text)) // any string can be
		if len(l.quoted) < mostKept {
			l.quoted[text] = quoted
		}
	}
	return append(b, quoted...)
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

func (l *lines) End(item flowunit.Item) error {
	how := l.at(item)
	if how == whole && l.line == nil && !l.stream.Live { // every frame was filtered out, which is a result too
		if err := l.write(item, nil); err != nil {
			return err
		}
	}
	return l.finish(how)
}

func (l *lines) Close() error { return errors.Join(l.finish(incomplete), l.unit.target.end(l.stream)) }

func (l *lines) finish(how ending) error {
	own := l.own
	if l.own = nil; own == nil {
		return nil
	}
	return own.finish(how)
}
