package image

import (
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[tint](flowunit.Spec{
		Name: "tint", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Colours an upright copy of a frame by its class map, as draw colours boxes. The background stays as it is.",
	})
}

type tint struct {
	Frames flowunit.In[*media.Frame]
	Map    flowunit.In[*media.ClassMap]
	Tinted flowunit.Out[*media.Frame] `port:"frames"`

	Opacity float64 `option:"opacity" default:"0.5" min:"0" max:"1" help:"The colour's share."`
}

func (u *tint) Start(*stream.Stream) (flowunit.Processor, error) { return &tinting{tint: u}, nil }

type tinting struct {
	*tint
	scaler ffmpeg.Scaler
}

func (t *tinting) Close() error {
	t.scaler.Close()
	return nil
}

func (t *tinting) Process(item flowunit.Item) error {
	frame, err := Plain(item.Device(), t.Frames.Get(item), &t.scaler)
	if err != nil {
		return err
	}
	for i := range frame.Planes {
		t.plane(frame, i, t.Map.Get(item))
	}
	t.Tinted.Put(item, frame)
	return nil
}

func (t *tinting) plane(frame *media.Frame, i int, classes *media.ClassMap) {
	width, height := frame.PlaneSize(i)
	c, share := canvas{format: frame.Format}, int(t.Opacity*256)
	levels := make([]int, len(palette))
	for n, colour := range palette {
		levels[n] = int(c.levels(colour)[i].B)
	}
	edge := func(cell int) int { return (cell*width + classes.Width/2) / classes.Width }
	for y := range height {
		row := frame.Row(i, y)
		for cell, class := range classes.Cells[(2*y+1)*classes.Height/(2*height)*classes.Width:][:classes.Width] {
			if int(class) == classes.Background {
				continue
			}
			part, level := row[edge(cell):edge(cell+1)], levels[int(class)%len(levels)]
			for x, sample := range part {
				part[x] = uint8((int(sample)*(256-share) + level*share + 128) >> 8)
			}
		}
	}
}
