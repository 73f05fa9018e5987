package sink

import (
	"cmp"
	"errors"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/jsonline"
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
	return &lines{unit: u, stream: st}, nil
}

func (u *jsonl) Close() (err error) {
	if u.shared != nil {
		err = u.shared.finish(whole)
	}
	return errors.Join(err, u.target.close())
}

// lines writes one stream.
type lines struct {
	losses
	unit   *jsonl
	stream *stream.Stream
	own    *output
	line   []byte
	format jsonline.Format
}

func (l *lines) Process(item flowunit.Item) error {
	if err := l.see(item); err != nil {
		return err
	}
	l.line = l.format.Append(l.line[:0], item, l.unit.Objects.Get(item))
	l.line = append(l.line, '\n')
	return failure(l.stream, l.write(item, l.line))
}

func (l *lines) write(item flowunit.Item, line []byte) (err error) {
	u, out := l.unit, &l.own
	if u.target.folder == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		out = &u.shared
	}
	var unfinished error
	if o := *out; o != nil && l.spent(o, item) {
		*out, unfinished = nil, o.finish(whole)
	}
	if *out == nil {
		if *out, err = u.target.create(l.stream, item.Arrived()); err != nil {
			return err
		}
	}
	err = (*out).writeLine(line)
	if err != nil && ((*out).appended || (*out).dated && l.stream.Live) {
		(*out).abandon(whole)
		*out = nil
	}
	return cmp.Or(err, unfinished)
}

// spent reports whether an item is to begin another file.
func (l *lines) spent(o *output, item flowunit.Item) bool {
	if o.dated && l.stream.Live {
		return item.Arrived().Sub(o.began) >= longestLive || o.gone()
	}
	return o.appended && o.gone()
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
