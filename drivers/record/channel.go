package record

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"

	"github.com/frameloom/frameloom/drivers/image"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// keyInterval is the most time between key frames. A new viewer also gets one at once.
const keyInterval = 2 * time.Second

// channel is one source's video, encoded once for all its viewers.
type channel struct {
	source string
	stream *gortsplib.ServerStream

	mu      sync.Mutex
	owner   *showing // the newest stream of the source
	viewers map[*gortsplib.ServerSession]bool
	joined  atomic.Bool // somebody has, since the last frame

	sending sync.Mutex
	packer  *rtph264.Encoder
	fitter  image.Fitter
	encoder *ffmpeg.LiveEncoder
	// sender gave the last frame, which had the time at on the channel's clock, and was sent at sent.
	sender            *showing
	offset, at, keyed time.Duration
	sent              time.Time
}

func newChannel(server *gortsplib.Server, source string) (*channel, error) {
	video := &format.H264{PayloadTyp: 96, PacketizationMode: 1}
	c := &channel{source: source, viewers: map[*gortsplib.ServerSession]bool{}, sent: time.Now(), stream: &gortsplib.ServerStream{
		Server: server, Desc: &description.Session{Medias: []*description.Media{{Type: description.MediaTypeVideo, Formats: []format.Format{video}}}},
	}}
	var err error
	c.packer, err = video.CreateEncoder()
	return c, errors.Join(err, c.stream.Initialize())
}

func (c *channel) takeOver(by *showing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.owner != nil { // its series may have gone with its camera
		c.owner.viewers.Sub(float64(len(c.viewers)))
	}
	c.owner = by
	c.owner.viewers.Add(float64(len(c.viewers)))
}

func (c *channel) add(viewer *gortsplib.ServerSession) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.joined.Store(true); !c.viewers[viewer] && c.owner != nil {
		c.viewers[viewer] = true
		c.owner.viewers.Inc()
	}
}

// remove reports whether the viewer was playing.
func (c *channel) remove(viewer *gortsplib.ServerSession, slow bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.viewers[viewer] {
		return false
	}
	delete(c.viewers, viewer)
	if c.owner.viewers.Dec(); slow {
		c.owner.dropped.Inc()
	}
	return true
}

// watched reports whether anybody would see a stream's frame. With no viewers, it frees the encoder.
func (c *channel) watched(by *showing) bool {
	c.mu.Lock()
	own, viewers := c.owner == by, len(c.viewers)
	c.mu.Unlock()
	if viewers == 0 {
		c.rest()
	}
	return own && viewers > 0
}

func (c *channel) rest() {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.encoder != nil {
		c.encoder.Close()
	}
	c.encoder, c.sender = nil, nil
	c.fitter.Close()
}

func (c *channel) end() {
	c.stream.Close()
	c.rest()
}

// send gives a frame to the viewers' queues, in the size that the video had when the first of them came.
func (c *channel) send(by *showing, frame *media.Frame, at time.Duration) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	frame, release, err := c.fitter.Fit(by.unit.node.Host, frame)
	if err != nil {
		return err
	}
	defer release()
	if c.encoder == nil {
		settings := ffmpeg.Encoding{Preset: "superfast", CRF: by.unit.CRF, Threads: 1}
		if meta, ok := by.stream.Meta.(*media.Source); ok {
			settings.FrameRate = meta.FrameRate
		}
		if c.encoder, err = ffmpeg.NewLiveEncoder(frame, settings); err != nil {
			return err
		}
	}
	if c.sender != by || at+c.offset <= c.at {
		c.sender, c.offset = by, c.at+max(time.Since(c.sent), time.Millisecond)-at
	}
	c.at, c.sent = at+c.offset, time.Now()
	key := c.joined.Swap(false) || c.at-c.keyed >= keyInterval
	if key {
		c.keyed = c.at
	}
	data, err := c.encoder.Encode(frame, c.at, key)
	if err != nil || !key && c.joined.Load() { // one who has just come could not decode it, and the next is a key frame
		return err
	}
	return c.write(data)
}

func (c *channel) write(data []byte) error {
	var units h264.AnnexB
	if err := units.Unmarshal(data); err != nil {
		return err
	}
	packets, err := c.packer.Encode(units)
	if err != nil {
		return err
	}
	for _, packet := range packets {
		packet.Timestamp = uint32(c.at.Microseconds() * 9 / 100) // at 90 kHz
		if err := c.stream.WritePacketRTP(c.stream.Desc.Medias[0], packet); err != nil {
			return err
		}
	}
	return nil
}
