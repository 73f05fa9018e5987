package sink

import (
	"bytes"
	"cmp"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[mot](lineSpec("mot",
		"Writes MOTChallenge text, as TrackEval reads it: frame (from 1), track (or -1), left, top, width, height, score, -1, -1, -1. A file holds one source."))
}

// motEnd stands for a place in the world, which is not known.
const motEnd = "-1,-1,-1"

type mot struct {
	Objects flowunit.In[*media.Objects] `live:"drop,1000"`
	lineSink
}

func (u *mot) Open(node *flowunit.Node) error {
	u.apart = true
	u.open(node, ".txt", func(line []byte) bool { return !bytes.HasSuffix(line, []byte(motEnd)) })
	return nil
}

func (u *mot) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	return u.target.planApart(plan, "the MOTChallenge text")
}

func (u *mot) Start(st *stream.Stream) (flowunit.Processor, error) {
	return u.start(st, func(b []byte, item flowunit.Item) ([]byte, string) {
		r := row(b)
		for _, o := range u.Objects.Get(item).List {
			r = r.whole(item.Stamp().Frame+1).whole(cmp.Or(o.Track, -1)).box(o.Box).number(float64(o.Score), 1e3)
			r = append(r, motEnd+"\n"...)
		}
		return r, ""
	}), nil
}
