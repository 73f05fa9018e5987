package record

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[clips](flowunit.Spec{
		Name: "clips", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Writes the video around each event from the source's own packets, and gives the event its path as clip, without waiting for the clip to end. " +
			"If it cannot, the event goes on without one.",
	})
}

type clips struct {
	In      flowunit.In[*media.Events]  `port:"events"`
	Out     flowunit.Out[*media.Events] `port:"events"`
	Packets flowunit.In[*media.Packet]  `entry:"packets"`

	Path    flowunit.Path `option:"path" required:"true" help:"A folder."`
	Quota   size          `option:"quota" settings:"-" help:"The most that the folder's snapshots and clips take together, such as 500MB; the oldest are deleted. 10GB if no node gives one."`
	Before  time.Duration `option:"before" default:"5s" help:"Time before an event. A clip begins at the key frame before that."`
	After   time.Duration `option:"after" default:"5s" help:"Time after an event. Another event in that time extends the clip."`
	Longest time.Duration `option:"longest" default:"2m" help:"No clip is extended past this length; the event gets a new one."`
	Buffer  size          `option:"buffer" default:"64MB" help:"The most video of each source that is kept in memory."`

	recorder recorder
	buffer   int64
	library  *library
}

// library has the tapes of a node, and of the one that takes its place in a reload.
type library struct {
	keeper[any, *tape]
	writers sync.WaitGroup
}

// Close finishes the clips of cameras.
func (l *library) Close() error {
	l.endAll()
	await(&l.writers)
	return nil
}

func (u *clips) Validate() (err error) {
	switch {
	case min(u.Before, u.After) < 0 || max(u.Before, u.After, u.Longest) > 24*time.Hour:
		return errors.New("before, after and longest must be from 0s to 24h")
	case u.Longest < u.Before+u.After:
		return fmt.Errorf("longest (%s) must be at least before and after together (%s)", u.Longest, u.Before+u.After)
	case u.Buffer == "":
		return errors.New("buffer is empty")
	}
	if u.buffer, err = u.Buffer.bytes("buffer"); err != nil {
		return err
	}
	return validate(u.Path, u.Quota)
}

func (u *clips) Open(node *flowunit.Node) error {
	if err := u.recorder.open(node, "clip", u.Path, u.Quota); err != nil {
		return err
	}
	u.library, _ = flowunit.Share(node, node.Name, func() (*library, error) { return new(library), nil })
	return nil
}

func (u *clips) Close() error { return u.recorder.close() }

func (u *clips) Entries() []flowunit.EntryPoint {
	return []flowunit.EntryPoint{{Name: "packets", Kind: flowunit.Stream, Handler: packetsEntry{u}}}
}

// reel is one entry point's hold on the tape of a stream.
type reel struct {
	unit  *clips
	tape  *tape
	leave func(lingers bool)
}

func (u *clips) reel(st *stream.Stream) reel {
	var key any = st
	if meta, ok := st.Meta.(*media.Source); ok && meta.Camera != nil {
		key = meta.Camera
	}
	t, leave := u.library.use(key, func() *tape { return newTape(st.Live) })
	return reel{u, t, leave}
}

func (r reel) Close() error {
	r.leave(r.tape.live)
	return nil
}

type packetsEntry struct{ unit *clips }

func (e packetsEntry) Start(st *stream.Stream) (flowunit.Processor, error) {
	return taping{e.unit.reel(st)}, nil
}

// taping keeps one stream's packets.
type taping struct{ reel }

func (t taping) Process(item flowunit.Item) error {
	packet := t.unit.Packets.Get(item)
	native, ok := packet.Native.(*ffmpeg.Packet)
	if !ok {
		return flowunit.Fatal(errors.New("clips needs the packets of a video_source"))
	}
	t.tape.add(native, packet.Live, item.Stamp().Arrival, t.unit.Before, t.unit.buffer)
	t.tape.advance()
	return nil
}

// End keeps the last events of a file from waiting for more packets.
func (t taping) End(flowunit.Item) error {
	t.tape.runOut()
	return nil
}

func (u *clips) Start(st *stream.Stream) (flowunit.Processor, error) {
	set := func(e *media.Event, path string) { e.Clip = path }
	return &cutting{reel: u.reel(st), relay: relay{in: u.In, out: u.Out, set: set, report: u.recorder.reporter(st)}, stem: sink.Stem(st)}, nil
}

// cutting gives one stream's events their clips.
type cutting struct {
	reel
	relay
	stem string
}

func (c *cutting) Process(item flowunit.Item) error {
	err := c.process(item, c.take)
	if len(c.held) == 0 {
		c.tape.analysed(c.tape.moment(item.Stamp()))
	}
	return err
}

func (c *cutting) take(item flowunit.Item, _ *media.Events) heldEvents {
	stamp, came := item.Stamp(), time.Now()
	return heldEvents{begin: func() (*job, bool) {
		// Packets come by another way, on which they may be a moment later than their event.
		if !c.tape.reaches(stamp.Arrival) && time.Since(came) < patience {
			return nil, false
		}
		u, at := c.unit, c.tape.moment(stamp)
		wanted := &clip{
			job: newJob(), tape: c.tape, shelf: u.recorder.shelf, report: c.report, now: u.recorder.node.Now, stem: c.stem, frame: stamp.Frame,
			from: at - u.Before, to: at + u.After,
		}
		got, err := c.tape.cut(wanted, at, u.Longest)
		if err != nil {
			c.report(err)
			return nil, true
		}
		if got == wanted && c.tape.live {
			u.library.writers.Go(got.follow)
		}
		c.tape.advance()
		return got.job, true
	}}
}
