package describe

import (
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"
	"time"

	pictures "github.com/frameloom/frameloom/drivers/image"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

const (
	// betterView is the factor on a box's area times its score that is worth a new answer.
	betterView = 1.5
	// A track is forgotten when it has been absent for this long, or for this many frames if time stands still.
	forgetAfter, forgetFrames = 30 * time.Second, 2000
	// sweepEvery is the frames between searches for such tracks.
	sweepEvery = 64
)

// answer is what the model last said of an object. Only attach touches it, frame after frame.
type answer struct {
	attribute *media.Attribute
	embedding []float32
}

// plan is what is to be done for a frame.
type plan struct {
	objects *media.Objects
	// answers has one for each object, which is nil if that is not described.
	answers []*answer
	// due are the crops to run the model on.
	due []due
}

type due struct {
	area   image.Rectangle
	answer *answer
}

type choose struct {
	Frames  flowunit.In[*media.Frame]   `device:"any"` // only for their size
	Objects flowunit.In[*media.Objects] `optional:"true"`
	Plans   flowunit.Out[*plan]

	classes []string
	refresh time.Duration
	margin  float64
}

func (u *choose) Open(node *flowunit.Node) error {
	node.DependsOn(fmt.Sprintf("%q %v %v", u.classes, u.refresh, u.margin))
	return nil
}

func (u *choose) Start(*stream.Stream) (flowunit.Processor, error) { return u.newMemory(), nil }

func (u *choose) newMemory() *memory {
	return &memory{choose: u, tracks: map[int64]*track{}, loose: map[media.Box]*answer{}}
}

func (u *choose) wants(label string) bool {
	return len(u.classes) == 0 || slices.ContainsFunc(u.classes, func(class string) bool { return strings.EqualFold(strings.TrimSpace(class), label) })
}

// memory is what one stream has asked the model.
type memory struct {
	*choose
	frames int
	tracks map[int64]*track
	// loose has the objects without a track of the last frame that was detected, which later frames may repeat.
	loose map[media.Box]*answer
}

type track struct {
	answer      *answer
	class       int
	view        float32
	asked, seen time.Duration
	seenFrame   int
}

func (m *memory) Process(item flowunit.Item) error {
	frame, objects := m.Frames.Get(item), m.Objects.Get(item)
	if !m.Objects.Connected() {
		width, height := frame.Upright()
		all := media.Object{Label: "frame", Score: 1, Box: media.Box{Width: float32(width), Height: float32(height)}}
		p := &plan{objects: &media.Objects{Width: width, Height: height, List: []media.Object{all}}, answers: []*answer{{}}}
		p.due = []due{{whole(frame), p.answers[0]}}
		m.Plans.Put(item, p)
		return nil
	}
	m.Plans.Put(item, m.plan(frame, objects, item.Stamp().Time))
	return nil
}

func (m *memory) plan(frame *media.Frame, objects *media.Objects, now time.Duration) *plan {
	if m.frames++; m.frames%sweepEvery == 0 {
		maps.DeleteFunc(m.tracks, func(_ int64, t *track) bool {
			return (now-t.seen).Abs() > forgetAfter || m.frames-t.seenFrame > forgetFrames
		})
	}
	if objects.Basis == media.Detected {
		clear(m.loose)
	}
	p := &plan{objects: objects, answers: make([]*answer, len(objects.List))}
	for i, area := range pictures.Areas(frame, objects, m.margin) {
		object, ask := &objects.List[i], false
		switch {
		case !m.wants(object.Label):
		case object.Track != 0:
			p.answers[i], ask = m.tracked(object, area, objects.Basis, now)
		default:
			p.answers[i], ask = m.untracked(object, objects.Basis)
		}
		if ask {
			p.due = append(p.due, due{area, p.answers[i]})
		}
	}
	return p
}

func (m *memory) tracked(object *media.Object, area image.Rectangle, basis media.Basis, now time.Duration) (_ *answer, ask bool) {
	view := float32(area.Dx()*area.Dy()) * object.Score
	t := m.tracks[object.Track]
	if t == nil {
		t, ask = &track{answer: &answer{}}, true
		m.tracks[object.Track] = t
	} else if basis == media.Detected {
		ask = (now-t.asked).Abs() >= m.refresh || view > betterView*t.view || object.Class != t.class
	}
	if ask {
		t.class, t.view, t.asked = object.Class, view, now
	}
	t.seen, t.seenFrame = now, m.frames
	return t.answer, ask
}

func (m *memory) untracked(object *media.Object, basis media.Basis) (_ *answer, ask bool) {
	known := m.loose[object.Box]
	if known != nil || basis == media.Skipped { // the object may have left a skipped frame's box
		return known, false
	}
	known = &answer{}
	m.loose[object.Box] = known
	return known, true
}
