package record

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image"
	"github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[snapshots](flowunit.Spec{
		Name: "snapshots", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Writes a JPEG of each frame that has events, with their objects marked, and gives the events its path as snapshot. " +
			"If it cannot, the events go on without one.",
	})
}

type snapshots struct {
	Frames flowunit.In[*media.Frame]   `spare:"true" device:"any"`
	In     flowunit.In[*media.Events]  `port:"events"`
	Out    flowunit.Out[*media.Events] `port:"events"`

	Path    flowunit.Path `option:"path" required:"true" help:"A folder."`
	Quota   size          `option:"quota" settings:"-" help:"The most that the folder's snapshots and clips take together, such as 500MB; the oldest are deleted. 10GB if no node gives one."`
	Quality int           `option:"quality" default:"85" min:"1" max:"100" help:"Higher is better and larger."`

	recorder recorder
	writers  sync.WaitGroup
}

func (u *snapshots) Validate() error { return validate(u.Path, u.Quota) }

func (u *snapshots) Open(node *flowunit.Node) error {
	return u.recorder.open(node, "snapshot", u.Path, u.Quota)
}

func (u *snapshots) Close() error {
	await(&u.writers)
	return u.recorder.close()
}

func (u *snapshots) Start(st *stream.Stream) (flowunit.Processor, error) {
	set := func(e *media.Event, path string) { e.Snapshot = path }
	return &shooting{relay: relay{in: u.In, out: u.Out, set: set, report: u.recorder.reporter(st)}, unit: u, stem: sink.Stem(st)}, nil
}

// shooting takes one stream's snapshots.
type shooting struct {
	relay
	unit    *snapshots
	stem    string
	writing []*job
}

func (s *shooting) Process(item flowunit.Item) error { return s.process(item, s.take) }

func (s *shooting) take(item flowunit.Item, events *media.Events) heldEvents {
	frame := s.unit.Frames.Get(item)
	if frame == nil {
		s.report(errors.New("the event's frame was dropped or skipped on its way here"))
		return heldEvents{}
	}
	if s.writing = slices.DeleteFunc(s.writing, (*job).over); len(s.writing) > 0 && s.writing[0].stuck() {
		s.report(errStuck)
		return heldEvents{}
	}
	picture, err := s.unit.picture(frame, events)
	if err != nil {
		s.report(err)
		return heldEvents{}
	}
	j, number := newJob(), item.Stamp().Frame
	write := func() {
		defer close(j.done)
		if j.path, err = s.write(number, picture); err != nil {
			s.report(err)
		}
	}
	if s.writing = append(s.writing, j); item.Source().Live {
		s.unit.writers.Go(write)
	} else {
		write()
	}
	return heldEvents{job: j}
}

// picture brings a frame to the host only now, since most have no events.
func (u *snapshots) picture(frame *media.Frame, events *media.Events) ([]byte, error) {
	host := u.recorder.node.Host
	frame, release, err := onHost(host, frame)
	if err != nil {
		return nil, err
	}
	defer release()
	var objects []media.Object
	for _, e := range events.List {
		if e.Object != nil {
			objects = append(objects, *e.Object)
		}
	}
	marked, err := image.Marked(host, frame, objects)
	if err != nil {
		return nil, err
	}
	defer marked.Release()
	return cv.Encode(marked, ".jpg", u.Quality)
}

// onHost returns a frame itself, or a copy if it lies on another device.
func onHost(host device.Device, frame *media.Frame) (_ *media.Frame, release func(), _ error) {
	if frame.Device().Kind() == device.CPU {
		return frame, func() {}, nil
	}
	copied, ready, err := frame.CopyTo(host)
	if err != nil {
		return nil, nil, err
	}
	if ready != nil {
		if err := ready.Wait(context.Background()); err != nil {
			copied.Release()
			return nil, nil, err
		}
	}
	return copied.(*media.Frame), copied.Release, nil
}

func (s *shooting) write(frame int64, picture []byte) (path string, _ error) {
	shelf := s.unit.recorder.shelf
	file, err := shelf.create(s.stem, frame, ".jpg")
	if err != nil {
		return "", err
	}
	_, err = file.Write(picture)
	if err = cmp.Or(err, file.Close()); err != nil {
		shelf.done(file, 0)
		return "", err
	}
	shelf.done(file, int64(len(picture)))
	return file.Name(), nil
}
