package deliver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/frameloom/frameloom/flowunit"
)

var webProtocol = protocol{"webhook", "http", "https", "80", "443"}

func init() {
	flowunit.Register[webhook](spec(webProtocol, "Posts each event as JSON to a URL, with its id as Idempotency-Key."))
}

type webhook struct {
	URL   string `option:"url" required:"true" help:"Where to post, as http:// or https://. Redirects are not followed."`
	Token string `option:"token" help:"Sent as Authorization: Bearer TOKEN."`
	endpoint
	sink

	client *http.Client
}

func (u *webhook) Validate() (err error) {
	if err = u.parse(u.URL, webProtocol); err == nil {
		u.Token, err = cleanToken(u.Token)
	}
	if err == nil && u.Token != "" && u.user+u.secret != "" {
		return errors.New("give a token or a user and password, not both")
	}
	return err
}

func (u *webhook) Open(node *flowunit.Node) error {
	if err := u.load(); err != nil {
		return err
	}
	u.tls.ServerName = "" // the client sets it, also for a proxy
	u.url.RawQuery = strings.ReplaceAll(u.url.RawQuery, " ", "%20")
	u.client = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: u.tls, TLSHandshakeTimeout: u.Timeout, IdleConnTimeout: time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return u.open(node, u)
}

func (*webhook) connect(context.Context) error { return nil }

func (u *webhook) send(ctx context.Context, e *event) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.url.String(), bytes.NewReader(e.line))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {e.ID}, "User-Agent": {"frameloom"}}
	if u.Token != "" {
		request.Header.Set("Authorization", "Bearer "+u.Token)
	} else if u.user+u.secret != "" {
		request.SetBasicAuth(u.user, u.secret)
	}
	reply, err := u.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 64<<10) // so that the connection can be used again
	return judge(reply)
}

func (u *webhook) close() { u.client.CloseIdleConnections() }

// judge gives up only what the receiver says of this event. A wrong token or path would be said of every one, and can be put right.
func judge(reply *http.Response) error {
	code := reply.StatusCode
	f := fault{text: strings.TrimSpace(fmt.Sprintf("the receiver answers %d %s", code, http.StatusText(code)))}
	switch {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		f.text += "; redirects are not followed, so give the final URL"
	case code == http.StatusBadRequest, code == http.StatusConflict, code == http.StatusRequestEntityTooLarge, code == http.StatusUnprocessableEntity:
		f.final = true
	}
	after := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 31); err == nil {
		f.pause = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		f.pause = time.Until(date)
	}
	return f
}
