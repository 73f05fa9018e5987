package video

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cuda"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[decode](flowunit.Spec{
		Name: "decode", Kind: flowunit.FreeStream, Concurrent: true, Devices: []device.Kind{device.CPU, cuda.Kind, vaapi},
		Help: "Decodes packets to frames, which stay in the decoder's own memory. On cuda (NVDEC) they stay on the GPU; on vaapi they come back to the host. " +
			"What the hardware cannot decode is decoded in software, with a warning.",
	})
}

type decode struct {
	Packets flowunit.In[*media.Packet]
	Frames  flowunit.Out[*media.Frame] `live:"drop"`

	FPS float64 `option:"fps" per_stream:"true" min:"0" max:"1000" help:"Frames to pass on for each second of video. 0 passes all."`

	node     *flowunit.Node
	damaged  *prometheus.CounterVec
	hardware map[string]hardware // by device
}

func (d *decode) Open(node *flowunit.Node) (err error) {
	d.node = node
	d.openHardware()
	d.damaged, err = node.Counter("frames_damaged_total", "Frames that could not be decoded, or only with errors concealed.", "source")
	return err
}

func (d *decode) Start(st *stream.Stream) (flowunit.Processor, error) {
	s := &decoding{unit: d, threads: 1, timeline: timeline{fps: flowunit.PerStream(d.node, st, &d.FPS)}}
	s.counter = d.damaged.WithLabelValues(st.Label(d.node.Source))
	if camera := CameraOf(st); camera != nil {
		s.live = &liveState{camera: camera, handedOn: -longestSilence}
	}
	if meta, ok := st.Meta.(*media.Source); ok && meta.Duration > 0 {
		// Half the cores are left for what follows, unless sampling leaves that little to do.
		if s.threads = meta.Threads(d.node.Workers / 2); s.timeline.fps > 0 {
			s.threads = meta.Threads(d.node.Workers)
		}
	}
	return s, nil
}

// decoding is one stream's decoder.
type decoding struct {
	unit     *decode
	threads  int
	codec    *ffmpeg.Codec
	decoder  *ffmpeg.Decoder
	timeline timeline
	skipper  *skipper   // nil when every packet is decoded
	live     *liveState // nil for a file
	warned   bool       // that it is decoded in software

	counter       prometheus.Counter // of damaged frames
	sent, damaged int
	firstDamage   error
}

func (s *decoding) Process(item flowunit.Item) error {
	packet, ok := s.unit.Packets.Get(item).Native.(*ffmpeg.Packet)
	if !ok {
		return flowunit.Fatal(errors.New("decode needs the packets of a video_source"))
	}
	if s.live != nil {
		return flowunit.Fatal(s.decodeLive(item, packet))
	}
	if s.decoder == nil {
		if err := s.open(item, packet.Codec); err != nil {
			return flowunit.Fatal(err)
		}
		if s.timeline.fps > 0 && packet.Codec.PacketIsFrame() {
			s.skipper = newSkipper(s)
		}
	}
	if s.skipper != nil {
		return flowunit.Fatal(s.skipper.add(item, packet))
	}
	return flowunit.Fatal(s.decode(item, packet, true))
}

// open makes a decoder, in place of the one that the stream may have.
func (s *decoding) open(item flowunit.Item, codec *ffmpeg.Codec) (err error) {
	if s.decoder != nil {
		s.decoder.Close()
	}
	s.codec, s.timeline.frameTime = codec, codec.FrameTime()
	s.decoder, err = s.newDecoder(item, codec)
	return err
}

// decode sends a packet, or nil to drain the decoder, and puts the frames that come of it.
func (s *decoding) decode(item flowunit.Item, packet *ffmpeg.Packet, wanted bool) error {
	// A decoder with threads reports the errors of earlier packets late, and has more frames behind them.
	const mostErrors = 64
	if packet != nil {
		s.sent++
	}
	if err := s.tolerate(s.decoder.Send(packet, wanted)); err != nil {
		return err
	}
	for failures := 0; failures < mostErrors; {
		decoded, ok, err := s.decoder.Receive()
		switch {
		case err != nil:
			failures++
			err = s.tolerate(err)
		case ok:
			err = s.put(item, decoded)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tolerate counts damage, and returns any other error.
func (s *decoding) tolerate(err error) error {
	if !errors.Is(err, ffmpeg.ErrDamaged) {
		return err
	}
	s.counter.Inc()
	if s.damaged++; s.firstDamage == nil {
		s.firstDamage = err
	}
	return nil
}

func (s *decoding) put(item flowunit.Item, decoded ffmpeg.Decoded) error {
	if decoded.Damaged {
		_ = s.tolerate(ffmpeg.ErrDamaged)
	}
	if s.skipper != nil {
		s.skipper.countBefore(decoded.PTS)
	}
	if s.live != nil {
		s.live.advance(&s.timeline, decoded.PTS)
	} else {
		s.timeline.advance(decoded.PTS, decoded.Duration)
	}
	if !s.timeline.pick() || s.live != nil && !s.live.current(item, &s.timeline) {
		return nil
	}
	frame, err := s.take(item)
	if err != nil {
		return err
	}
	item.SetStamp(s.timeline.frames-1, s.timeline.now)
	s.unit.Frames.Put(item, frame)
	return nil
}

func (s *decoding) End(item flowunit.Item) error {
	if s.decoder == nil {
		return nil
	}
	var err error
	if s.skipper != nil {
		err = s.skipper.finish(item)
	} else {
		err = s.decode(item, nil, true)
	}
	item.SetStamp(s.timeline.frames, s.timeline.end)
	s.unit.node.Log.Debug("decoded", "source", item.Source().Name, "frames", s.timeline.frames, "packets", s.sent, "threads", s.threads)
	switch {
	case err != nil || item.Err() != nil:
	case s.timeline.frames == 0 && s.codec.Truncated(): // the source has named the cause
	case s.timeline.frames == 0 && s.firstDamage != nil:
		err = fmt.Errorf("not a video or a picture that can be decoded: %w", s.firstDamage)
	case s.timeline.frames == 0:
		err = errors.New("it holds no frame that can be decoded")
	case s.damaged > 0:
		s.unit.node.Log.Warn(fmt.Sprintf("%s: %d of its frames are damaged", item.Source().Name, s.damaged))
	}
	return err
}

func (s *decoding) Close() error {
	if s.skipper != nil {
		s.skipper.drop()
	}
	if s.live != nil {
		s.live.forget()
	}
	if s.decoder != nil {
		s.decoder.Close()
	}
	return nil
}
