// Package httpd is what Frameloom's HTTP servers share: bounds on their
// connections, and the checks that keep other sites' web pages out.
package httpd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// MostHeaderBytes bounds a request's line and headers.
	MostHeaderBytes = 16 << 10
	// Connections is the default of [Options.Connections].
	Connections = 1024
)

// Address completes HOST:PORT or :PORT; the latter is for this machine only.
func Address(listen string) (string, error) {
	host, port, err := net.SplitHostPort(listen)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return "", errors.New("takes HOST:PORT or :PORT, with a port from 0 to 65535")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// Options bound a server.
type Options struct {
	// Read is the time for a request to arrive, and for a connection to lie idle. Write, unless it is zero, is that for the answer.
	Read, Write time.Duration
	// Connections is the most that are open. Further ones are closed at once.
	Connections int
	TLS         *tls.Config
	// Log is told of connections that fail.
	Log *log.Logger
}

// Server is an HTTP server with bounds on its connections.
type Server struct {
	// URL is where it listens, without a closing slash.
	URL string

	http    *http.Server
	most    int
	stopped chan error

	mu      sync.Mutex
	open    map[net.Conn]http.ConnState
	closing bool
}

// Serve listens at an address, and answers in the background until Close.
func Serve(address string, handler http.Handler, options Options) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // without the address
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	s := &Server{most: cmp.Or(options.Connections, Connections), stopped: make(chan error, 1), open: map[net.Conn]http.ConnState{}}
	s.http = &http.Server{
		Handler: handler, ConnState: s.track, MaxHeaderBytes: MostHeaderBytes, ReadTimeout: options.Read, WriteTimeout: options.Write,
		TLSConfig: options.TLS, ErrorLog: options.Log,
	}
	if options.TLS == nil {
		s.URL = "http://" + listener.Addr().String()
		go func() { s.stopped <- s.http.Serve(listener) }()
	} else {
		s.URL = "https://" + listener.Addr().String()
		go func() { s.stopped <- s.http.ServeTLS(listener, "", "") }()
	}
	return s, nil
}

func (s *Server) track(conn net.Conn, state http.ConnState) {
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

// Close gives the answers that are being sent some time to finish.
func (s *Server) Close(grace time.Duration) error {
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
