package record

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/httpd"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[rtsp](flowunit.Spec{
		Name: "rtsp", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Serves each source's frames, upright, as H.264 at rtsp://LISTEN/NAME, over TCP. It encodes only while somebody watches.",
	})
}

type rtsp struct {
	Frames flowunit.In[*media.Frame] `live:"drop,2" device:"any"`

	Listen   string `option:"listen" default:"127.0.0.1:8554" help:"HOST:PORT. Any address but loopback needs a username and a password."`
	Username string `option:"username" settings:"-" help:"What viewers must log in with."`
	Password string `option:"password" settings:"-" help:"Give it as ${env.NAME}."`
	CRF      int    `option:"crf" default:"23" min:"1" max:"51" help:"x264's quality: lower is better and larger."`

	node    *flowunit.Node
	address string
	station *station
	viewers *prometheus.GaugeVec
	dropped *prometheus.CounterVec
}

func (u *rtsp) Validate() (err error) {
	if u.address, err = httpd.Address(u.Listen); err != nil {
		return fmt.Errorf("listen %w", err)
	}
	host, _, _ := net.SplitHostPort(u.address)
	ip, _ := netip.ParseAddr(host)
	switch {
	case (u.Username == "") != (u.Password == ""):
		return errors.New("give both a username and a password, or neither")
	case strings.ContainsAny(u.Username, `:"\`) || strings.ContainsFunc(u.Username+u.Password, unicode.IsControl):
		return errors.New(`a username cannot have : " or \ in it, and neither it nor the password a line end or other control character`)
	case u.Username == "" && !ip.IsLoopback() && !strings.EqualFold(host, "localhost"):
		return fmt.Errorf("other machines can reach %s, so it needs a username and a password", u.Listen)
	}
	return nil
}

// stationKey lets the same node of a graph that replaces this one take over the port, with its viewers.
type stationKey struct{ node, address string }

func (u *rtsp) Open(node *flowunit.Node) (err error) {
	u.node = node
	if u.viewers, err = node.Metrics.Gauge("rtsp_viewers", "Clients that are playing the source.", "source"); err != nil {
		return err
	}
	if u.dropped, err = node.Counter("rtsp_viewers_dropped_total", "Clients that were hung up on, for not keeping up.", "source"); err != nil {
		return err
	}
	if u.station, err = flowunit.Share(node, stationKey{node.Name, u.address}, func() (*station, error) { return openStation(u.address, node.Log) }); err != nil {
		return err
	}
	u.station.join(u)
	return nil
}

func (u *rtsp) Close() error {
	if u.station != nil {
		u.station.leave(u)
	}
	return nil
}

func (u *rtsp) Start(st *stream.Stream) (flowunit.Processor, error) {
	label := st.Label(u.node.Source)
	s := &showing{unit: u, stream: st, viewers: u.viewers.WithLabelValues(label), dropped: u.dropped.WithLabelValues(label)}
	return s, u.station.show(s)
}

// showing sends one stream to its channel.
type showing struct {
	unit    *rtsp
	stream  *stream.Stream
	viewers prometheus.Gauge
	dropped prometheus.Counter

	channel *channel
	leave   func(lingers bool)
}

func (s *showing) Process(item flowunit.Item) error {
	if !s.channel.watched(s) {
		return nil
	}
	frame, release, err := onHost(s.unit.node.Host, s.unit.Frames.Get(item))
	if err != nil {
		return err
	}
	defer release()
	return s.channel.send(s, frame, item.Stamp().Time)
}

func (s *showing) Close() error {
	s.leave(s.stream.Live)
	return nil
}
