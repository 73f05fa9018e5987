package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/httpd"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[request](flowunit.Spec{
		Name: "http_request", Kind: flowunit.Source, Concurrent: true, Tuning: flowunit.Tuning{Endless: true, Waits: true},
		Help: "Serves HTTP. Each request is a stream whose one item is its body. Without an http_reply, the answer is 202. " +
			"It has no passwords or TLS, and refuses other sites' web pages.",
	})
}

type request struct {
	Body flowunit.Out[[]byte]

	Listen      string        `option:"listen" default:"127.0.0.1:8080" help:"HOST:PORT, or :PORT for this machine only. Port 0 takes a free one, which is logged."`
	MaxBody     int           `option:"max_body" default:"8388608" min:"0" max:"1073741824" help:"The most bytes in a body; more get 413."`
	MaxRequests int           `option:"max_requests" default:"32" min:"1" max:"4096" help:"The most requests in flight; more get 503."`
	Timeout     time.Duration `option:"timeout" default:"30s" min:"0.001" max:"3600" help:"The longest from a request's headers to its answer. A slow sender gets 408, a slow graph 504."`
	Hosts       []string      `option:"hosts" help:"Names besides localhost that clients on this machine, such as a proxy, may call it by."`

	node    *flowunit.Node
	replies *replies
	door    *door
	places  chan struct{}
	ended   chan struct{}
	count   atomic.Int64
}

func (u *request) Validate() error {
	if _, err := httpd.Address(u.Listen); err != nil {
		return fmt.Errorf("listen %w", err)
	}
	return nil
}

func (u *request) Open(node *flowunit.Node) (err error) {
	u.node, u.places, u.ended = node, make(chan struct{}, u.MaxRequests), make(chan struct{})
	node.Tuning.Streams = u.MaxRequests // all at once, so that they share batches
	if u.replies, err = repliesOf(node); err != nil {
		return err
	}
	u.replies.requested = true
	address, err := httpd.Address(u.Listen)
	if err == nil {
		u.door, err = doorOf(node, address)
	}
	return err
}

// List begins to listen, which Open must not: a later node may still refuse the graph.
func (u *request) List() ([]*stream.Stream, error) { return nil, u.door.join(u) }

func (u *request) Close() error {
	if u.door != nil {
		u.door.leave(u)
		close(u.ended)
	}
	return nil
}

var stopping = failure(http.StatusServiceUnavailable, "the service is stopping")

func (u *request) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	callers := httpd.Callers{Hosts: u.Hosts, Advice: "allow other names with the option hosts"}
	if err := callers.Check(r); err != nil {
		refuse(w, failure(http.StatusForbidden, err.Error()))
		return
	}
	if r.ContentLength > int64(u.MaxBody) {
		refuse(w, u.tooLarge())
		return
	}
	select {
	case u.places <- struct{}{}:
		u.handle(w, r)
	default:
		w.Header().Set("Retry-After", "1")
		refuse(w, failure(http.StatusServiceUnavailable, fmt.Sprintf("the limit of %d requests in flight is reached (max_requests)", u.MaxRequests)))
	}
}

func (u *request) tooLarge() answer {
	return failure(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is past the limit of %d bytes (max_body)", u.MaxBody))
}

// handle answers a request that has a place. The request keeps it while its stream waits to begin, even
// if the client has gone, or clients that give up could fill the engine's queue without bound.
func (u *request) handle(w http.ResponseWriter, r *http.Request) {
	late := time.After(u.Timeout)
	var holders atomic.Int32
	holders.Store(1)
	owed := max(1, u.replies.count)
	e := &exchange{answered: make(chan struct{}), answers: make([]answer, owed), owed: owed, leave: func() {
		if holders.Add(-1) == 0 {
			<-u.places
		}
	}}
	defer e.leave()
	defer e.abandon()

	var err error
	if e.body, err = readBody(u.node.Closing, w, r, u.MaxBody); err != nil {
		refuse(w, u.unread(err))
		return
	}
	holders.Add(1)
	err = u.node.AddStream(&stream.Stream{
		Name: fmt.Sprintf("%s-%d", u.node.Name, u.count.Add(1)),
		Meta: &Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), ContentType: r.Header.Get("Content-Type"), exchange: e},
	})
	if err != nil {
		e.leave()
		refuse(w, stopping)
		return
	}
	otherwise := stopping
	select {
	case <-e.answered:
	case <-u.ended:
	case <-late:
		otherwise = failure(http.StatusGatewayTimeout, fmt.Sprintf("the graph gave no answer within %s (timeout)", u.Timeout))
	case <-r.Context().Done():
		otherwise = failure(http.StatusBadRequest, "the client closed its side of the connection")
	}
	send(w, e.answerOr(otherwise))
}

func (u *request) unread(err error) answer {
	_, large := errors.AsType[*http.MaxBytesError](err)
	cause, network := errors.AsType[net.Error](err)
	switch {
	case large:
		return u.tooLarge()
	case u.node.Closing.Err() != nil:
		return stopping
	case network && cause.Timeout():
		return failure(http.StatusRequestTimeout, fmt.Sprintf("the request was not sent within %s (timeout)", u.Timeout))
	}
	return failure(http.StatusBadRequest, "cannot read the body: "+err.Error())
}

func (u *request) Start(st *stream.Stream) (flowunit.Processor, error) {
	meta, ok := st.Meta.(*Request)
	if !ok || meta.exchange == nil {
		return nil, errors.New("only a request can be a stream of http_request")
	}
	return &delivery{unit: u, exchange: meta.exchange, receipt: stopping}, nil
}

// delivery puts one request's body into the graph.
type delivery struct {
	unit     *request
	exchange *exchange
	receipt  answer // for a graph with no reply node
}

// Process ends the stream in the same call, so that closing the graph cannot cut it short once it has its body.
func (d *delivery) Process(item flowunit.Item) error {
	if body, wanted := d.exchange.take(); wanted {
		d.unit.Body.Put(item, body)
		d.receipt = answer{status: http.StatusAccepted}
	}
	return io.EOF
}

func (d *delivery) Close() error {
	if d.exchange.leave(); d.unit.replies.count == 0 {
		d.exchange.give(0, d.receipt)
	}
	return nil
}
