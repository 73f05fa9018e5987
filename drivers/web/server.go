package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/httpd"
)

// grace is how long a client has to take its answer, once its time is up or the graph has ended.
const grace = 2 * time.Second

// door is the server of a request node. The engine holds it, so that the same node
// of a graph which replaces this one takes over the port.
type door struct {
	address string

	mu     sync.Mutex
	server *httpd.Server
	units  []*request // oldest first
}

func doorOf(node *flowunit.Node, address string) (*door, error) {
	key := struct {
		node, address string
		graph         context.Context
	}{node: node.Name, address: address}
	if strings.HasSuffix(address, ":0") { // any free port is no port in particular
		key.graph = node.Context
	}
	return flowunit.Share(node, key, func() (*door, error) { return &door{address: address}, nil })
}

// join listens, unless that is done already, and gives a unit the requests once those before it are closing.
func (d *door) join(u *request) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.server == nil {
		d.server, err = httpd.Serve(d.address, d, httpd.Options{
			Read: u.Timeout, Write: u.Timeout + grace, Connections: u.MaxRequests + httpd.Connections,
			Log: slog.NewLogLogger(u.node.Log.Handler(), slog.LevelWarn),
		})
		if err != nil {
			return fmt.Errorf("%w; choose another address with the option listen", err)
		}
		u.node.Log.Info(fmt.Sprintf("listening at %s/", d.server.URL))
	}
	d.units = append(d.units, u)
	return nil
}

func (d *door) leave(u *request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.units = slices.DeleteFunc(d.units, func(other *request) bool { return other == u })
}

// next returns the unit that takes requests now, or nil.
func (d *door) next() *request {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, u := range d.units {
		if u.node.Closing.Err() == nil {
			return u
		}
	}
	return nil
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u := d.next()
	if u == nil {
		refuse(w, stopping)
		return
	}
	// The server has the time of the first graph.
	control, deadline := http.NewResponseController(w), time.Now().Add(u.Timeout)
	if errors.Join(control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(grace))) == nil {
		u.ServeHTTP(w, r)
	}
}

// Close lets the answers that are being sent finish.
func (d *door) Close() error {
	if d.server == nil {
		return nil
	}
	return d.server.Close(grace)
}

// readBody gives up when ctx ends, as well as at the server's own deadline.
func readBody(ctx context.Context, w http.ResponseWriter, r *http.Request, most int) ([]byte, error) {
	interrupted := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { interrupted <- http.NewResponseController(w).SetReadDeadline(time.Now()) })
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(most)))
	if !stop() {
		return nil, errors.Join(ctx.Err(), <-interrupted)
	}
	return body, err
}

func failure(status int, cause string) answer {
	body, _ := json.Marshal(map[string]string{"error": cause}) // any string can be
	return answer{status, jsonType, append(body, '\n')}
}

// refuse answers without waiting for the rest of the body, as a connection that is to be used again would.
func refuse(w http.ResponseWriter, a answer) {
	w.Header().Set("Connection", "close")
	send(w, a)
}

func send(w http.ResponseWriter, a answer) {
	if a.contentType != "" {
		w.Header().Set("Content-Type", a.contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(a.body)))
		w.Header().Set("X-Content-Type-Options", "nosniff")
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body) // a client that has gone is no failure of the graph's
}
