package camera

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

const maxRedirects = 5

// openStream opens an RTSP or RTMP camera.
func (c *connection) openStream(u *url.URL) (source, error) {
	for range maxRedirects {
		live, err := c.dialStream(u)
		redirect, ok := errors.AsType[*ffmpeg.Redirect](err)
		if !ok {
			return c.own(live, err)
		}
		next, err := Spec{URL: redirect.URL, Transport: c.spec.Transport}.target()
		if err != nil || next.Scheme != u.Scheme && next.Scheme != "rtsps" {
			return nil, ffmpeg.ErrElsewhere
		}
		if next.User == nil && strings.EqualFold(next.Hostname(), u.Hostname()) {
			next.User = u.User
		}
		u = next
	}
	return nil, errRedirects
}

func hostAndPort(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

func (c *connection) dialStream(u *url.URL) (_ *ffmpeg.Live, err error) {
	plain, application := *u, ""
	if scheme, secure := strings.CutSuffix(u.Scheme, "s"); secure {
		plain.Scheme = scheme
		plain.Host, err = c.tunnel(hostAndPort(u))
		app, _, _ := strings.Cut(strings.TrimPrefix(u.EscapedPath(), "/"), "/")
		application = u.Scheme + "://" + u.Host + "/" + app
		if strings.Count(u.Path, "/") < 2 && u.RawQuery != "" {
			application += "?" + u.RawQuery
		}
	} else {
		// FFmpeg's own lookup cannot be interrupted, so it is not started while names do not resolve.
		_, err = net.DefaultResolver.LookupIPAddr(c.ctx, u.Hostname())
	}
	if err != nil {
		return nil, err
	}
	return unlessStuck(c.ctx, func() (*ffmpeg.Live, error) {
		if plain.Scheme == "rtmp" {
			return ffmpeg.OpenRTMP(c.ctx, withRawCredentials(plain), application)
		}
		return ffmpeg.OpenRTSP(c.ctx, plain.String(), c.spec.Transport == "udp")
	})
}

func withRawCredentials(u url.URL) string {
	user := u.User
	if u.User = nil; user == nil {
		return u.String()
	}
	password, _ := user.Password()
	return strings.Replace(u.String(), "://", "://"+user.Username()+":"+password+"@", 1)
}

// unlessStuck calls open, and leaves it behind to finish by itself if it outlasts ctx, as it does in a name lookup.
func unlessStuck(ctx context.Context, open func() (*ffmpeg.Live, error)) (*ffmpeg.Live, error) {
	var live *ffmpeg.Live
	result, left := make(chan error), make(chan struct{})
	go func() {
		var err error
		live, err = open()
		select {
		case result <- err:
		case <-left:
			if err == nil {
				live.Close()
			}
		}
	}()
	select {
	case err := <-result:
		return live, err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return live, err
	case <-time.After(500 * time.Millisecond):
		close(left)
		return nil, context.Cause(ctx)
	}
}
