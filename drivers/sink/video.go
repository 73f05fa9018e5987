package sink

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[videoFile](flowunit.Spec{
		Name: "video_file", Kind: flowunit.Stream, Concurrent: true, SeesErrors: true, PerSource: true, Devices: []device.Kind{device.CPU, nvenc},
		Help: "Encodes frames, upright and at their own times, as H.264 in an MP4 file that plays even if the process is killed. " +
			"Inside an expand, the parts follow each other in one video of the first one's size, each for at least 40 ms. " +
			"In a folder, a camera gets a new file at each start and every hour. " +
			"On cuda, where it goes only if the graph says so, it encodes with NVENC.",
	})
}

type videoFile struct {
	Frames flowunit.In[*media.Frame] `live:"drop,8" device:"cpu"`

	Path      flowunit.Path `option:"path" required:"true" help:"A file for one source, or a folder (ending in /) that gets a file for each."`
	Overwrite bool          `option:"overwrite" help:"Replace files that exist."`
	CRF       int           `option:"crf" default:"23" min:"1" max:"51" help:"x264's quality, or NVENC's cq: lower is better and larger."`
	Preset    string        `option:"preset" default:"superfast" oneof:"ultrafast,superfast,veryfast,faster,fast,medium,slow" help:"x264's speed, or NVENC's p1 to p7: slower is smaller."`

	target *target
}

func (u *videoFile) Validate() error { return validPath(u.Path) }

const nvenc device.Kind = "cuda"

// encoding returns the settings for a device, by its name.
func (u *videoFile) encoding(name string) ffmpeg.Encoding {
	settings := ffmpeg.Encoding{Preset: u.Preset, CRF: u.CRF, Threads: 1}
	_, err := fmt.Sscanf(name, string(nvenc)+":%d", &settings.GPU)
	settings.NVENC = err == nil
	return settings
}

// CheckDevice tries the encoder, since some GPUs have none.
func (u *videoFile) CheckDevice(name string) error {
	if settings := u.encoding(name); settings.NVENC {
		return settings.Check()
	}
	return nil
}

func (u *videoFile) Open(node *flowunit.Node) error {
	node.Tuning.Waits = node.Live
	if u.target = newTarget(node, u.Path, ".mp4", u.Overwrite); u.target.folder != nil {
		node.Files.WritesInto(string(u.Path))
		u.target.folder.settings = fmt.Sprint(u.CRF, u.Preset)
	}
	return nil
}

func (u *videoFile) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	have, err := u.target.planApart(plan, "the video")
	if ending := strings.ToLower(filepath.Ext(string(u.Path))); err == nil && u.target.folder == nil && !slices.Contains([]string{"", ".mp4", ".m4v", ".mov"}, ending) {
		return nil, flowunit.Invalid(fmt.Errorf("video is written as MP4, so %s cannot end in %s", u.Path, ending))
	}
	return have, err
}

func (u *videoFile) Start(st *stream.Stream) (flowunit.Processor, error) {
	if u.target.start(st) {
		return discard{}, nil
	}
	return &recording{unit: u, stream: st}, nil
}

func (u *videoFile) Close() error { return u.target.close() }

const (
	// partTime is the least time that a part of a frame is shown for.
	partTime = 40 * time.Millisecond
	// longestLive bounds a camera's file, whose index is kept in memory, and in which no frame can last five hours.
	longestLive = time.Hour
	// retryPause spares a full disk a new encoder for every frame.
	retryPause = time.Second
)

// recording encodes one stream.
type recording struct {
	losses
	unit   *videoFile
	stream *stream.Stream

	out     *output
	encoder *ffmpeg.Encoder
	partEnd time.Duration
	clock   liveClock
	// failed is a live stream's latest failure, which stands until retry on the engine's clock.
	failed error
	retry  time.Duration
	fitter image.Fitter
}

func (r *recording) Process(item flowunit.Item) error {
	if err := r.see(item); err != nil {
		return err
	}
	now := item.Node().Now
	if r.failed != nil && now() < r.retry {
		return r.failed
	}
	if r.failed = failure(r.stream, r.write(item)); r.failed != nil && r.stream.Live {
		r.retry = now() + retryPause
		if out := r.detach(); out != nil {
			out.abandon(incomplete)
		}
	}
	return r.failed
}

func (r *recording) write(item flowunit.Item) error {
	at := r.timeOf(item)
	if r.stream.Live && r.out != nil && (r.out.dated && at >= longestLive || r.out.gone()) {
		if err := r.End(item); err != nil {
			return err
		}
		at = r.timeOf(item)
	}
	frame, release, err := r.fitter.Fit(r.unit.target.node.Host, r.unit.Frames.Get(item))
	if err != nil {
		return err
	}
	defer release()
	if r.out == nil {
		if err := r.begin(item, frame); err != nil {
			return err
		}
	}
	return cannotWrite(r.out.Name(), r.encoder.Write(frame, at))
}

// timeOf puts the parts of a frame one after another. They share its time, at which a player would show only the last.
func (r *recording) timeOf(item flowunit.Item) time.Duration {
	at := item.Stamp().Time
	if r.stream.Live {
		at = r.clock.place(at, item.Node().Now()-item.Age())
	}
	if item.Lineage().Stream.Depth > 0 {
		at = max(at, r.partEnd)
		r.partEnd = at + partTime
	}
	return at
}

func (r *recording) begin(item flowunit.Item, first *media.Frame) (err error) {
	settings := r.unit.encoding(item.Device().Name())
	if meta, ok := r.stream.Meta.(*media.Source); ok {
		settings.FrameRate, settings.Threads = meta.FrameRate, meta.Threads(r.unit.target.node.Workers/2)
	}
	if r.out, err = r.unit.target.create(r.stream, item.Arrived()); err != nil {
		return err
	}
	r.encoder, err = ffmpeg.NewEncoder(r.out.File, first, settings)
	if errors.Is(err, ffmpeg.ErrNVENC) { // a GPU has few sessions, and limits on size
		item.Node().Log.Warn(fmt.Sprintf("%s is encoded in software, not on %s: %v", r.stream.Name, item.Device().Name(), err))
		settings.NVENC = false
		r.encoder, err = ffmpeg.NewEncoder(r.out.File, first, settings)
	}
	return cannotWrite(r.out.Name(), err)
}

func (r *recording) End(item flowunit.Item) error {
	if r.encoder == nil {
		if r.at(item) == whole && !r.stream.Live {
			r.unit.target.node.Log.Warn(fmt.Sprintf("%s: no frame is left of it, so no video is written", r.stream.Name))
		}
		return nil
	}
	end := item.Stamp().Time
	if r.stream.Live {
		end = r.partEnd
	}
	if err := r.encoder.Finish(end); err != nil {
		return cannotWrite(r.out.Name(), err)
	}
	return r.finish(r.at(item))
}

func (r *recording) Close() error {
	return errors.Join(r.finish(incomplete), r.unit.target.end(r.stream))
}

func (r *recording) finish(how ending) error {
	if out := r.detach(); out != nil {
		return out.finish(how)
	}
	return nil
}

// detach frees the encoder and returns its output, if there is one. The next frame begins another.
func (r *recording) detach() (out *output) {
	if r.encoder != nil {
		r.encoder.Close()
	}
	r.fitter.Close()
	out, r.out, r.encoder, r.clock, r.partEnd = r.out, nil, nil, liveClock{}, 0
	return out
}
