package sink

import (
	"bytes"
	"encoding/json"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/jsonline"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[jsonl](lineSpec("jsonl",
		"Writes a line of JSON for each event or, given objects, for each frame, also when nothing was found. "+
			"Inside an expand, each part of a frame has a line, with its number as part. "+
			"A camera's lines have the time at which the frame arrived. With cameras or a service, one file is added to."))
}

type jsonl struct {
	Results flowunit.In[media.Result] `live:"drop,1000"`
	lineSink
}

func (u *jsonl) Open(node *flowunit.Node) error {
	u.open(node, ".jsonl", func(line []byte) bool {
		return bytes.HasPrefix(line, []byte(jsonline.Start)[:min(len(jsonline.Start), len(line))]) && !json.Valid(line)
	})
	return nil
}

func (u *jsonl) Start(st *stream.Stream) (flowunit.Processor, error) {
	var format jsonline.Format
	return u.start(st, func(b []byte, item flowunit.Item) ([]byte, string) {
		switch result := u.Results.Get(item).(type) {
		case *media.Objects:
			b = append(format.Append(b, item, result), '\n')
		case *media.Events:
			for i := range result.List {
				b = append(format.AppendEvent(b, &result.List[i]), '\n')
			}
		}
		return b, ""
	}), nil
}
