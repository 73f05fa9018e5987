package camera

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

// web makes the HTTP requests of one connection.
type web struct {
	ctx       context.Context
	client    *http.Client
	transport *http.Transport
	home      *url.URL // the camera's, with its credentials
	secure    bool     // TLS has been used, and so must be from now on
	login     login
}

// openWeb opens whatever an HTTP URL turns out to hold: MJPEG, an HLS playlist, a file, or an endless stream.
func (c *connection) openWeb(u *url.URL) (source, error) {
	w := c.newWeb(u)
	anonymous := *u
	anonymous.User = nil
	response, err := w.get(&anonymous, "")
	if err != nil {
		return nil, err
	}
	c.onClose(func() { response.Body.Close() })
	body := bufio.NewReader(response.Body)
	var content io.Reader = body
	format := ""
	c.pacer = livePacer()
	kind := strings.ToLower(response.Header.Get("Content-Type"))
	switch start, _ := body.Peek(len(byteOrderMark + playlistMark)); {
	case strings.HasPrefix(kind, "multipart/"):
		format = "mpjpeg"
	case strings.HasPrefix(kind, "image/") && kind != "image/gif" && response.ContentLength > 0: // some cameras send endless JPEGs so
		return nil, errStill
	case bytes.Contains(start, []byte(playlistMark)):
		return c.openHLS(w, response.Request.URL, body)
	case response.ContentLength > 0 && response.Header.Get("Accept-Ranges") == "bytes":
		file := &webFile{web: w, url: response.Request.URL, size: response.ContentLength, body: body, closer: response.Body}
		c.onClose(file.close)
		content, c.pacer = file, filePacer()
	}
	live, err := ffmpeg.OpenReader(c.ctx, content, format)
	if err == nil && live.ByArrival() {
		c.pacer = nil
	}
	return c.own(live, err)
}

func (c *connection) newWeb(home *url.URL) *web {
	// A transport's dials outlive their requests, so they are given the connection's context.
	w := &web{ctx: c.ctx, home: home, transport: &http.Transport{
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(c.ctx, network, address)
		},
		DialTLSContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return c.dialTLS(c.ctx, network, address)
		},
		MaxResponseHeaderBytes: 1 << 16,
	}}
	c.onClose(w.transport.CloseIdleConnections)
	jar, _ := cookiejar.New(nil)
	w.client = &http.Client{Transport: w, Jar: jar, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		next.Header.Del("Referer") // it would take a token in the URL to another server
		if len(before) > maxRedirects {
			return errRedirects
		}
		return nil
	}}
	return w
}

// RoundTrip sees every request, redirected ones too. Only the camera's own server is given the credentials, and only once it asks.
func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	u := request.URL
	if u.Scheme != "https" && (u.Scheme != "http" || w.secure) {
		return nil, ffmpeg.ErrElsewhere
	}
	w.secure = u.Scheme == "https"
	upgraded := w.secure && w.home.Scheme == "http" && strings.EqualFold(u.Hostname(), w.home.Hostname())
	if w.home.User == nil || hostAndPort(u) != hostAndPort(w.home) && !upgraded {
		return w.transport.RoundTrip(request)
	}
	response, err := w.transport.RoundTrip(w.login.sign(request, w.home.User))
	if err != nil || response.StatusCode != http.StatusUnauthorized || !w.login.learn(response.Header) {
		return response, err
	}
	response.Body.Close()
	return w.transport.RoundTrip(w.login.sign(request, w.home.User))
}

// get returns a successful response. span is empty, or a range of bytes such as "100-199".
func (w *web) get(u *url.URL, span string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "frameloom")
	wanted := http.StatusOK
	if span != "" {
		request.Header.Set("Range", "bytes="+span)
		wanted = http.StatusPartialContent
	}
	response, err := w.client.Do(request)
	if err != nil || response.StatusCode == wanted {
		return response, err
	}
	response.Body.Close()
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return nil, ffmpeg.ErrCredentials
	case http.StatusForbidden:
		return nil, ffmpeg.ErrForbidden
	case http.StatusNotFound, http.StatusGone:
		return nil, ffmpeg.ErrNoStream
	case http.StatusOK:
		return nil, failure("the server does not send parts of files, which this video needs")
	}
	return nil, failure(fmt.Sprintf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
}

// webFile is a file on a server that sends ranges, as an MP4 with its index at the end needs.
type webFile struct {
	web      *web
	url      *url.URL
	size, at int64
	body     io.Reader // from at on, or nil
	closer   io.Closer
}

func (f *webFile) Read(p []byte) (int, error) {
	if f.at >= f.size {
		return 0, io.EOF
	}
	if f.body == nil {
		response, err := f.web.get(f.url, fmt.Sprintf("%d-", f.at))
		if err != nil {
			return 0, err
		}
		f.body, f.closer = response.Body, response.Body
	}
	n, err := f.body.Read(p)
	f.at += int64(n)
	return n, err
}

func (f *webFile) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.at
	case io.SeekEnd:
		offset += f.size
	}
	if offset != f.at {
		f.close()
	}
	f.at = offset
	return offset, nil
}

func (f *webFile) close() {
	f.closer.Close()
	f.body = nil
}
