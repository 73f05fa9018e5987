package python

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

// info, event and planes have the fields of the classes of those names in frameloom.py.
type info struct {
	Source string   `json:"source"`
	Frame  int64    `json:"frame"`
	PTS    float64  `json:"pts"`
	Time   *float64 `json:"time"`
	Width  int      `json:"width"`
	Height int      `json:"height"`
	Basis  string   `json:"basis"`
}

type event struct {
	ID        string   `json:"id"`
	Kind      string   `json:"kind"`
	Rule      string   `json:"rule"`
	Direction string   `json:"direction"`
	Source    string   `json:"source"`
	Frame     int64    `json:"frame"`
	PTS       float64  `json:"pts"`
	Time      *float64 `json:"time"`
	Lease     uint64   `json:"lease"`
	Object    int      `json:"object"` // its place among the request's, or -1
	Duration  float64  `json:"duration"`
	Snapshot  string   `json:"snapshot"`
	Clip      string   `json:"clip"`
}

type planes struct {
	List      [3]array `json:"list"`
	Matrix    string   `json:"matrix"`
	Depth     int      `json:"depth"`
	FullRange bool     `json:"full_range"`
	FlipX     bool     `json:"flip_x"`
	FlipY     bool     `json:"flip_y"`
	Transpose bool     `json:"transpose"`
}

var (
	matrices = [...]string{
		media.BT601: "bt601", media.BT709: "bt709", media.BT2020: "bt2020", media.SMPTE240M: "smpte240m", media.FCC: "fcc", media.RGB: "rgb",
	}
)

// call gives an item to the user's code on a ready worker, and puts its result.
func (u *unit) call(w *worker, item flowunit.Item, instance int64) error {
	p := w.process
	r := &request{Op: "call", Instance: instance, objects: p.objects[:0]}
	for _, name := range p.takes { // objects come before events
		if err := u.add(r, name, item, p.memory); err != nil {
			return err
		}
	}
	p.objects = r.objects
	answer, err := w.ask(r)
	if err != nil {
		return err
	}
	return u.put(item, answer, p.memory)
}

// add puts the value of one parameter into a request.
func (u *unit) add(r *request, name string, item flowunit.Item, m *memory) (err error) {
	switch name {
	case "frame":
		r.Frame, err = lendBGR(u.Frames.Get(item), m)
	case "planes":
		r.Planes, err = lendPlanes(u.Frames.Get(item), m)
	case "objects":
		list := u.Objects.Get(item).List
		for i := range list {
			r.objects = appendObject(r.objects, &list[i])
		}
		r.Count = len(list)
	case "tensors":
		for _, tensor := range u.Tensors.Get(item).List {
			at, err := m.lendCopy(tensor.Bytes)
			if err != nil {
				return err
			}
			r.Tensors = append(r.Tensors, array{At: at, Shape: append(media.Shape{}, tensor.Shape...), Type: tensor.Element})
		}
	case "events":
		r.addEvents(u.Events.Get(item).List)
	case "info":
		about := u.about(item)
		r.Info = infoOf(item)
		r.Info.Width, r.Info.Height, r.Info.Basis = about.Width, about.Height, about.Basis.String()
	}
	return err
}

// about returns the item's objects or, without those, none in a picture of its frame's size.
func (u *unit) about(item flowunit.Item) (about media.Objects) {
	if objects := u.Objects.Get(item); objects != nil {
		return *objects
	}
	if frame := u.Frames.Get(item); frame != nil {
		about.Width, about.Height = frame.Upright()
	}
	return about
}

func infoOf(item flowunit.Item) *info {
	stamp := item.Stamp()
	i := &info{Source: item.Source().Name, Frame: stamp.Frame, PTS: stamp.Time.Seconds(), Basis: media.Detected.String()}
	if item.Source().Live {
		i.Time = seconds(item.Arrived())
	}
	return i
}

func seconds(t time.Time) *float64 {
	if t.IsZero() {
		return nil
	}
	return new(float64(t.UnixMicro()) / 1e6)
}

func (r *request) addEvents(events []media.Event) {
	next := r.Count
	for _, e := range events {
		object := -1
		if e.Object != nil {
			r.objects, object, next = appendObject(r.objects, e.Object), next, next+1
		}
		r.Events = append(r.Events, event{
			e.ID, e.Kind, e.Rule, e.Direction, e.Source, e.Frame, e.PTS.Seconds(), seconds(e.Time), e.Lease, object, e.Duration.Seconds(), e.Snapshot, e.Clip,
		})
	}
}

// lendBGR converts a frame straight into the shared memory, as the device that it claims to lie on.
func lendBGR(frame *media.Frame, m *memory) (*array, error) {
	twin := frame.Like()
	twin.Planes = frame.Planes
	twin.Planes[0].Device = m
	defer twin.DropViews()
	mat, err := cv.Mat(twin)
	if err != nil {
		return nil, err
	}
	pixels, err := mat.DataPtrUint8()
	if err != nil {
		return nil, err
	}
	return &array{At: m.lend(pixels), Shape: media.Shape{mat.Rows(), mat.Cols(), 3}, Type: media.Uint8}, nil
}

func lendPlanes(frame *media.Frame, m *memory) (*planes, error) {
	format, turn := frame.Format, frame.Orientation
	p := &planes{
		Matrix: matrices[format.Matrix], Depth: format.Depth, FullRange: format.FullRange, FlipX: turn.FlipX, FlipY: turn.FlipY, Transpose: turn.Transpose,
	}
	size, element := format.SampleSize(), media.Uint8
	if size == 2 {
		element = "uint16"
	}
	for i, plane := range frame.Planes {
		width, height := frame.PlaneSize(i)
		at, err := m.lendCopy(plane.Bytes[:(height-1)*plane.Stride+width*size])
		if err != nil {
			return nil, err
		}
		p.List[i] = array{at, media.Shape{height, width}, element, []int{plane.Stride, size}}
	}
	return p, nil
}
