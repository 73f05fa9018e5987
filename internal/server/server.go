// Package server puts a service on HTTP: its API, health, metrics and web page, behind checks of who asks.
package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/frameloom/frameloom/internal/httpd"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/internal/wall"
)

const (
	// MostBodyBytes bounds a request's body.
	MostBodyBytes = 64 << 10
	// ShortestToken is the least length of a token.
	ShortestToken = 16
	// patience is the time for a request to arrive, and that for an answer to be taken.
	patience = 10 * time.Second
)

// Config says where a server listens, and who may call it.
type Config struct {
	// Listen is HOST:PORT, or :PORT for this machine only.
	Listen string
	// Token, if there is one, must come with every request for data.
	Token string
	// Hosts are the names, besides localhost, by which it may be called from this machine.
	Hosts []string
	// Cert and Key are PEM files, or both empty.
	Cert, Key string
	Log       *slog.Logger
}

// Checked is a configuration that is safe to serve.
type Checked struct {
	config Config
	tls    *tls.Config
	// Exposed says that tokens and passwords would cross a network in the clear.
	Exposed bool
}

// Check says what is wrong or unsafe in a configuration. It listens nowhere.
func (c Config) Check() (*Checked, error) {
	address, err := httpd.Address(c.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen %w", err)
	}
	// What a name stood for when it was judged is what is listened on.
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	c.Listen = resolved.String()
	checked := &Checked{config: c, Exposed: !resolved.IP.IsLoopback() && c.Cert == ""}
	switch {
	case c.Token == "" && !resolved.IP.IsLoopback():
		return nil, fmt.Errorf("other machines can reach %s, so it needs a token: set FRAMELOOM_TOKEN, or give --token-file", address)
	case c.Token != "" && !tokenText.MatchString(c.Token):
		return nil, fmt.Errorf("the token must be at least %d characters of printable ASCII, without spaces; `openssl rand -hex 16` makes one", ShortestToken)
	case (c.Cert == "") != (c.Key == ""):
		return nil, errors.New("give both --tls-cert and --tls-key, or neither")
	case c.Cert != "":
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		checked.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	return checked, nil
}

// Serve answers for a service, which need not have started yet, until the server is closed.
func (c *Checked) Serve(s *service.Service, w *wall.Wall) (*httpd.Server, error) {
	server, err := httpd.Serve(c.config.Listen, newHandler(c.config, s, w), httpd.Options{
		// There is no time for all answers, since events have no end. Anyone can fail a handshake, so that is not a warning.
		Read: patience, TLS: c.tls, Log: slog.NewLogLogger(c.config.Log.Handler(), slog.LevelDebug),
	})
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return server, nil
}

// ServeMetrics answers for /metrics alone, at an address of [httpd.Address].
func ServeMetrics(address string, metrics prometheus.Gatherer, log *slog.Logger) (*httpd.Server, error) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metricsHandler(metrics))
	callers := httpd.Callers{Advice: "call it by one of those"}
	return httpd.Serve(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := callers.Check(r); err != nil {
			fail(w, http.StatusForbidden, err.Error())
			return
		}
		mux.ServeHTTP(w, r)
	}), httpd.Options{Read: patience, Log: slog.NewLogLogger(log.Handler(), slog.LevelDebug)})
}

func metricsHandler(metrics prometheus.Gatherer) http.HandlerFunc {
	handler := promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) {
		limitWrite(w)
		handler.ServeHTTP(w, r)
	}
}
