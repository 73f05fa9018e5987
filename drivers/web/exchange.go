// Package web has the units that make a graph an HTTP service: http_request and http_reply.
//
// Each request is one stream with one item, its body. A unit finds the rest in the stream's metadata:
//
//	request := item.Source().Meta.(*web.Request)
package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
)

// Request is the metadata of a request's stream. Its path and query may hold secrets, so keep them out of errors and logs.
type Request struct {
	Method      string
	Path        string     `json:"-"`
	Query       url.Values `json:"-"`
	ContentType string

	exchange *exchange
}

// String leaves out the path and the query.
func (r Request) String() string { return r.Method + " request" }

// answer is what a client is sent.
type answer struct {
	status      int
	contentType string
	body        []byte
}

// weight orders the answers of several reply nodes: a failure beats a result, which beats nothing.
func (a answer) weight() int {
	if a.status == http.StatusNoContent {
		return 0
	}
	return a.status
}

// exchange is where a request's handler and the graph meet.
type exchange struct {
	// leave is called by the handler and by the source. The second call frees the request's place.
	leave    func()
	answered chan struct{}

	mu        sync.Mutex
	body      []byte
	abandoned bool
	answers   []answer // one of each reply node
	owed      int
}

// take hands the body to the graph, unless nobody waits for its answer any more.
func (e *exchange) take() (body []byte, wanted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	body, e.body = e.body, nil
	return body, !e.abandoned
}

func (e *exchange) abandon() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.body, e.abandoned = nil, true
}

// give records the answer of one reply node, unless that has given one.
func (e *exchange) give(node int, a answer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.answers[node].status == 0 {
		e.answers[node] = a
		if e.owed--; e.owed == 0 {
			close(e.answered)
		}
	}
}

// answerOr returns the weightiest answer, the first of equals, if every reply node has given one.
func (e *exchange) answerOr(otherwise answer) answer {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.owed > 0 {
		return otherwise
	}
	return slices.MaxFunc(e.answers, func(a, b answer) int { return a.weight() - b.weight() })
}

// replies counts the reply nodes that one request node's streams reach.
type replies struct {
	requested bool
	count     int
}

func (*replies) Close() error { return nil }

func repliesOf(node *flowunit.Node) (*replies, error) {
	type key struct {
		graph  context.Context
		source string
	}
	return flowunit.Share(node, key{node.Context, node.Source}, func() (*replies, error) { return &replies{}, nil })
}
