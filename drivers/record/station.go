package record

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/auth"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"
	"golang.org/x/net/netutil"

	"github.com/frameloom/frameloom/drivers/sink"
)

const (
	mostConnections = 256
	// mostQueued is the packets that may wait for a viewer: 3 MB, which holds a large key frame.
	mostQueued = 2048
)

// station is an RTSP server with a channel for each source. The engine holds it, so that it outlasts a reload.
type station struct {
	server   gortsplib.Server
	address  string
	log      *slog.Logger
	channels keeper[string, *channel] // by path

	mu sync.Mutex
	// units are oldest first. The first one's credentials hold, so a reload that fails changes none.
	units   []*rtsp
	viewers map[*gortsplib.ServerSession]*channel
}

func openStation(address string, log *slog.Logger) (*station, error) {
	listener, err := net.Listen("tcp", address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // without the address
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another address with the option listen", address, err)
	}
	s := &station{address: listener.Addr().String(), log: log, viewers: map[*gortsplib.ServerSession]*channel{}}
	s.server = gortsplib.Server{
		Handler: s, RTSPAddress: address, WriteQueueSize: mostQueued,
		AuthMethods: []auth.VerifyMethod{auth.VerifyMethodDigestMD5}, // Basic would send the password itself, and FFmpeg has no SHA-256
		Listen: func(string, string) (net.Listener, error) {
			return netutil.LimitListener(listener, mostConnections), nil
		},
	}
	return s, s.server.Start()
}

// Close hangs up on all viewers.
func (s *station) Close() error {
	s.channels.endAll()
	s.server.Close()
	return nil
}

func (s *station) join(u *rtsp) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.units = append(s.units, u)
}

// leave hangs up on viewers who were let in under credentials that hold no longer.
func (s *station) leave(u *rtsp) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.units) > 1 && s.units[0] == u && (s.units[1].Username != u.Username || s.units[1].Password != u.Password) {
		for viewer := range s.viewers {
			viewer.Close()
		}
	}
	s.units = slices.DeleteFunc(s.units, func(other *rtsp) bool { return other == u })
}

// show gives a stream its channel, which an earlier stream of the source may have had. Sources with one stem are numbered.
func (s *station) show(by *showing) error {
	stem, _ := url.PathUnescape(sink.Stem(by.stream)) // as the server does with a request's path
	for n, path := 2, stem; ; n, path = n+1, fmt.Sprintf("%s-%d", stem, n) {
		var err error
		c, leave := s.channels.use(path, func() (c *channel) {
			if c, err = newChannel(&s.server, by.stream.Name); err == nil {
				s.log.Info(fmt.Sprintf("%s is at %s", by.stream.Name, &url.URL{Scheme: "rtsp", Host: s.address, Path: "/" + path}))
			}
			return c
		})
		switch {
		case err != nil:
			leave(false)
			return err
		case c.source != by.stream.Name:
			leave(true)
			continue
		}
		c.takeOver(by)
		by.channel, by.leave = c, leave
		return nil
	}
}

// admit returns the channel that a request is for, or its refusal.
func (s *station) admit(conn *gortsplib.ServerConn, request *base.Request, path string) (*channel, *base.Response, error) {
	var u *rtsp
	s.mu.Lock()
	if len(s.units) > 0 {
		u = s.units[0]
	}
	s.mu.Unlock()
	// Through a tunnel of HTTP or a WebSocket, any web page could watch a server on loopback.
	if u == nil || conn.Transport().Tunnel != gortsplib.TunnelNone {
		return nil, &base.Response{StatusCode: base.StatusForbidden}, nil
	}
	if u.Username != "" && !conn.VerifyCredentials(request, u.Username, u.Password) {
		return nil, &base.Response{StatusCode: base.StatusUnauthorized}, liberrors.ErrServerAuth{}
	}
	c, ok := s.channels.find(strings.TrimPrefix(path, "/"))
	if !ok {
		return nil, &base.Response{StatusCode: base.StatusNotFound}, nil
	}
	return c, &base.Response{StatusCode: base.StatusOK}, nil
}

func (s *station) OnDescribe(ctx *gortsplib.ServerHandlerOnDescribeCtx) (*base.Response, *gortsplib.ServerStream, error) {
	c, response, err := s.admit(ctx.Conn, ctx.Request, ctx.Path)
	if c == nil {
		return response, nil, err
	}
	return response, c.stream, nil
}

func (s *station) OnSetup(ctx *gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	c, response, err := s.admit(ctx.Conn, ctx.Request, ctx.Path)
	if c == nil {
		return response, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.viewers[ctx.Session] == nil {
		s.viewers[ctx.Session] = c
	}
	return response, s.viewers[ctx.Session].stream, nil
}

func (s *station) channelOf(viewer *gortsplib.ServerSession) *channel {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.viewers[viewer]
}

// OnPlay is called only for a session that has been set up.
func (s *station) OnPlay(ctx *gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) {
	s.channelOf(ctx.Session).add(ctx.Session)
	return &base.Response{StatusCode: base.StatusOK}, nil
}

func (s *station) OnStreamWriteError(ctx *gortsplib.ServerHandlerOnStreamWriteErrorCtx) {
	s.part(ctx.Session, true)
	ctx.Session.Close()
}

func (s *station) OnSessionClose(ctx *gortsplib.ServerHandlerOnSessionCloseCtx) {
	s.part(ctx.Session, errors.Is(ctx.Error, os.ErrDeadlineExceeded))
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.viewers, ctx.Session)
}

func (s *station) part(viewer *gortsplib.ServerSession, slow bool) {
	if c := s.channelOf(viewer); c != nil && c.remove(viewer, slow) && slow {
		s.log.Warn(fmt.Sprintf("a viewer of %s does not keep up, and is hung up on", c.source))
	}
}

// OnPacketsLost and OnDecodeError keep the library from printing what a client sends wrongly.
func (*station) OnPacketsLost(*gortsplib.ServerHandlerOnPacketsLostCtx) {}
func (*station) OnDecodeError(*gortsplib.ServerHandlerOnDecodeErrorCtx) {}
