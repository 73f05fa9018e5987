package sink

import (
	"cmp"
	"errors"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

func lineSpec(name, help string) flowunit.Spec {
	return flowunit.Spec{
		Name: name, Help: help, Kind: flowunit.Stream, Concurrent: true, SeesErrors: true, PerSource: true, Tuning: flowunit.Tuning{Waits: true},
	}
}

// lineSink is what the units that write text have in common.
type lineSink struct {
	Path      flowunit.Path `option:"path" default:"-" help:"A file, - for standard output, or a folder (ending in /) that gets a file for each source."`
	Overwrite bool          `option:"overwrite" help:"Replace files that exist."`

	target *target
	mu     sync.Mutex
	shared *output // of all streams, unless the target is a folder
	// apart says that lines do not name their source, so streams cannot share a file.
	apart bool
}

// encoder appends an item's lines to b, each with its end. It also returns the first line of their file, if that has one.
type encoder func(b []byte, item flowunit.Item) (lines []byte, header string)

func (u *lineSink) Validate() error { return validPath(u.Path) }

func (u *lineSink) open(node *flowunit.Node, ending string, isCut func(line []byte) bool) {
	u.target = newTarget(node, u.Path, ending, u.Overwrite)
	u.target.isCut = isCut
}

func (u *lineSink) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	u.target.appends = openEnded(plan)
	return u.target.plan(plan)
}

func (u *lineSink) start(st *stream.Stream, encode encoder) flowunit.Processor {
	if u.target.start(st) {
		return discard{}
	}
	return &lines{unit: u, stream: st, encode: encode}
}

func (u *lineSink) Close() (err error) {
	if u.shared != nil {
		err = u.shared.finish(whole)
	}
	return errors.Join(err, u.target.close())
}

// lines writes one stream.
type lines struct {
	losses
	unit   *lineSink
	stream *stream.Stream
	own    *output
	encode encoder
	text   []byte
	header string
	begun  bool
}

func (l *lines) Process(item flowunit.Item) error {
	if err := l.see(item); err != nil {
		return err
	}
	l.text, l.header = l.encode(l.text[:0], item)
	l.begun = true
	return failure(l.stream, l.write(item, l.text))
}

func (l *lines) write(item flowunit.Item, text []byte) (err error) {
	u, out := l.unit, &l.own
	if u.target.folder == nil && !u.apart {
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
		(*out).isCut = u.target.isCut
	}
	err = (*out).writeLines(l.header, text)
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
	if how == whole && !l.begun && !l.stream.Live { // every frame was filtered out, which is a result too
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
