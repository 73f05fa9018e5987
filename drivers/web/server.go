package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// spareConnections may be open besides those of the requests in flight. Further ones are closed at once.
	spareConnections = 1024
	mostHeaderBytes  = 16 << 10
	// grace is how long a client has to take its answer, once its time is up or the graph has ended.
	grace = 2 * time.Second
)

// server is an HTTP server with bounds on its connections.
type server struct {
	http    *http.Server
	most    int
	stopped chan error

	mu      sync.Mutex
	open    map[net.Conn]http.ConnState
	closing bool
}

func serve(address string, handler http.Handler, timeout time.Duration, mostConnections int, log *slog.Logger) (*server, error) {
	listener, err := net.Listen("tcp", address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // without the address
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another address with the option listen", address, err)
	}
	s := &server{most: mostConnections, stopped: make(chan error, 1), open: map[net.Conn]http.ConnState{}}
	s.http = &http.Server{
		Handler: handler, ConnState: s.track, MaxHeaderBytes: mostHeaderBytes, ReadTimeout: timeout, WriteTimeout: timeout + grace,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() { s.stopped <- s.http.Serve(listener) }()
	log.Info(fmt.Sprintf("listening at http://%s/", listener.Addr()))
	return s, nil
}

func (s *server) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case state == http.StateClosed:
		delete(s.open, conn)
	case state == http.StateNew && (s.closing || len(s.open) >= s.most):
		conn.Close()
	default:
		s.open[conn] = state
	}
}

// close lets the answers that are being sent finish.
func (s *server) close() error {
	s.mu.Lock()
	s.closing = true
	for conn, state := range s.open {
		if state == http.StateNew { // Shutdown would wait for its first request
			conn.Close()
		}
	}
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	if err := <-s.stopped; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// checkCaller refuses what another site's page can make a browser send: a request across
// origins or, once the site has pointed its name at this machine, one that uses that name.
func checkCaller(r *http.Request, hosts []string) error {
	unsafe := *r
	unsafe.Method = http.MethodPost // the library lets a GET through, but any method runs the graph
	if new(http.CrossOriginProtection).Check(&unsafe) != nil {
		return errors.New("requests from other sites' web pages are refused")
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() {
		return nil
	}
	name := (&url.URL{Host: r.Host}).Hostname()
	named := func(host string) bool { return strings.EqualFold(host, name) }
	if _, err := netip.ParseAddr(name); err != nil && name != "" && !named("localhost") && !slices.ContainsFunc(hosts, named) {
		return errors.New("the Host header is not localhost or an address; allow other names with the option hosts")
	}
	return nil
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
