package modelstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	// defaultConnect covers the name lookup, a proxy's tunnel and TLS together:
	// a firewall may drop any of them in silence.
	defaultConnect = 8 * time.Second
	defaultAnswer  = 10 * time.Second
	defaultStall   = 30 * time.Second
	maxRedirects   = 10
)

// transport honours the proxy variables. Downloads are rare, so no connection outlives one.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	TLSHandshakeTimeout: defaultConnect,
	DisableKeepAlives:   true,
}

// client makes GET requests that give up on a silent server. Its errors never
// hold a URL, since passwords and signed queries live there.
type client struct {
	token   string // sent only to the scheme, host and port that were asked for
	connect time.Duration
	stall   time.Duration // replaces both defaultAnswer and defaultStall
}

// statusError is an answer other than 200.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", int(e), http.StatusText(int(e)))
}

// get passes the answer to read, which must be done with it when it returns.
func (c client) get(ctx context.Context, u *url.URL, read func(body io.Reader, header http.Header) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	dog := watchdog{cancel: cancel}
	defer dog.stop()
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dog.allow(cmp.Or(c.connect, defaultConnect), "no connection within") },
		GotConn: func(httptrace.GotConnInfo) { dog.allow(cmp.Or(c.stall, defaultAnswer), "no answer within") },
	})
	alive := func(int) { dog.allow(cmp.Or(c.stall, defaultStall), "nothing arrived for") }

	resp, err := c.send(traced, u)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		if resp.StatusCode != http.StatusOK {
			return statusError(resp.StatusCode)
		}
		alive(0)
		err = read(io.TeeReader(resp.Body, onWrite(alive)), resp.Header)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchdog cancels a request whose current step takes too long.
type watchdog struct {
	cancel context.CancelCauseFunc
	timer  atomic.Pointer[time.Timer]
}

func (w *watchdog) allow(limit time.Duration, complaint string) {
	w.stop()
	w.timer.Store(time.AfterFunc(limit, func() { w.cancel(fmt.Errorf("%s %v", complaint, limit)) }))
}

func (w *watchdog) stop() {
	if timer := w.timer.Load(); timer != nil {
		timer.Stop()
	}
}

func (c client) send(ctx context.Context, u *url.URL) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header.Set("User-Agent", "frameloom")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := (&http.Client{Transport: transport, CheckRedirect: checkRedirect}).Do(req)
	return resp, withoutURL(err)
}

// checkRedirect is stricter than net/http, which passes credentials on to
// subdomains and other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	next.Header.Del("Referer")
	if !sameOrigin(next.URL, via[0].URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// parseAddress names the setting in its error and not the value, which may hold a password.
func parseAddress(setting, value string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("%s is not an http:// or https:// URL", setting)
	}
	return u, nil
}

// onWrite is a writer that only reports how much it was given.
type onWrite func(n int)

func (f onWrite) Write(p []byte) (int, error) {
	f(len(p))
	return len(p), nil
}
