package deliver

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
)

// fault is an error whose text is known to hold no secret.
type fault struct {
	text string
	// final says that the receiver objects to this very event, so that trying again would only hold up the rest.
	final bool
	// pause is how long the receiver has asked to be left alone.
	pause time.Duration
}

func (f fault) Error() string { return f.text }

// explain words the errors that it knows. The text of any other is dropped, since it may quote the URL, or a server that does.
func explain(ctx context.Context, err error) fault {
	if known, ok := errors.AsType[fault](err); ok {
		return known
	}
	text := "the connection was lost, or the server does not speak this protocol"
	errno, isErrno := errors.AsType[syscall.Errno](err)
	network, isNetwork := errors.AsType[net.Error](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	switch {
	case is[*net.DNSError](err):
		text = "the host's name cannot be resolved"
	case ctx.Err() != nil, isNetwork && network.Timeout():
		text = "no answer in time"
	case isErrno:
		text = errno.Error()
	case is[x509.UnknownAuthorityError](err):
		text = "the server's certificate is not trusted; give it, or its authority's, as trust"
	case is[x509.HostnameError](err):
		text = "the server's certificate is for another host"
	case is[*tls.CertificateVerificationError](err):
		text = "the server's certificate has expired or is not valid"
	case is[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		text = "the server does not speak TLS on this port"
	case isOperation && operation.Op == "remote error":
		text = "the server refuses the TLS handshake; it may need cert and key"
	case errors.Is(err, io.EOF):
		text = "the server closed the connection"
	}
	return fault{text: text}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// remindEvery is how often a trouble that lasts is logged.
const remindEvery = 30 * time.Second

// trouble logs a failure when it begins, now and then while it lasts, and its end.
type trouble struct {
	node       *flowunit.Node
	what, over string
	// spared is the number of failures in a row that are not worth a line.
	spared int

	mu    sync.Mutex
	times int
	told  time.Time
	// open says that the latest line was of a failure.
	open bool
}

// note is given each outcome.
func (t *trouble) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		if t.open {
			t.node.Log.Info(fmt.Sprintf("node %s %s", t.node.Name, t.over))
		}
		t.times, t.open = 0, false
		return
	}
	if t.times++; t.times > t.spared && time.Since(t.told) >= remindEvery {
		t.told, t.open = time.Now(), true
		t.node.Log.Warn(fmt.Sprintf("node %s %s", t.node.Name, t.what), "cause", err.Error(), "times", t.times)
	}
}

type meters struct {
	delivered, retries, failed, refused, unstored prometheus.Counter
	waiting                                       prometheus.Gauge
}

func newMeters(node *flowunit.Node) (m meters, _ error) {
	for _, c := range []struct {
		to         *prometheus.Counter
		name, help string
	}{
		{&m.delivered, "events_delivered_total", "Events that their receiver has acknowledged."},
		{&m.retries, "events_retries_total", "Attempts to deliver an event that failed, and are made again."},
		{&m.failed, "events_failed_total", "Events that were given up."},
		{&m.refused, "events_refused_total", "Events that found the queue full."},
		{&m.unstored, "outbox_errors_total", "Attempts to store an event that failed, as on a full disk."},
	} {
		vector, err := node.Counter(c.name, c.help, "node")
		if err != nil {
			return m, err
		}
		*c.to = vector.WithLabelValues(node.Name)
	}
	waiting, err := node.Metrics.Gauge("events_waiting", "Events that wait for their delivery.", "node")
	if err == nil {
		m.waiting = waiting.WithLabelValues(node.Name)
	}
	return m, err
}
