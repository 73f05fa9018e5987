package deliver_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
)

// hook is a receiver that answers with a status, or hangs while that is 0.
type hook struct {
	*httptest.Server
	status atomic.Int32
	// got has a line for each request that was answered with 200.
	got fixture.Log
}

func newHook(t *testing.T, status int32) *hook {
	h := unstartedHook(t, status)
	h.Start()
	return h
}

func unstartedHook(t *testing.T, status int32) *hook {
	h := new(hook)
	h.status.Store(status)
	h.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch status := int(h.status.Load()); status {
		case 0:
			<-r.Context().Done()
		case http.StatusOK:
			fmt.Fprintln(&h.got, r.Method, r.URL, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"), string(body))
		default:
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, r.URL.String(), status)
		}
	}))
	h.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(h.Close)
	return h
}

// pemFiles returns a certificate for this machine, its file, and that of its key. They are as Windows would save them.
func pemFiles(t *testing.T) (certificate *cameratest.Certificate, cert, key string) {
	certificate, dir := cameratest.NewCertificate(nil, "127.0.0.1"), t.TempDir()
	der, err := x509.MarshalPKCS8PrivateKey(certificate.TLS.PrivateKey)
	must(t, err)
	return certificate, fixture.Write(t, filepath.Join(dir, "cert.pem"), "\ufeff"+strings.ReplaceAll(certificate.PEM, "\n", "\r\n")),
		fixture.Write(t, filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func TestWebhookPostsTheLineWithItsKeyAndToken(t *testing.T) {
	t.Parallel()
	h := newHook(t, 200)
	r := setup{unit: "webhook", file: true, with: with{"url": h.URL + "/a@b?k=" + marker, "token": marker + "\r\n"}}.start(t)
	r.send(0, 200)
	must(t, r.finish())
	gets(t, &h.got, numbers(0, 200))
	want := `POST /a@b?k=s3cr3t Bearer s3cr3t 0 {"source":"door","id":"0","kind":"cross","rule":"gate","frame":0,"pts":0}`
	if got, _, _ := strings.Cut(h.got.String(), "\n"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWebhookStatuses(t *testing.T) {
	t.Parallel()
	for status, kept := range map[int32]bool{302: true, 307: true, 401: true, 404: true, 429: true, 503: true, 400: false, 413: false, 422: false} {
		h := newHook(t, status)
		r := setup{unit: "webhook", file: true, with: with{"url": h.URL + "/" + marker}}.start(t)
		r.send(0, 1)
		r.says(fmt.Sprint("the receiver answers ", status))
		h.status.Store(200)
		r.send(1, 2)
		if kept {
			must(t, r.finish())
			gets(t, &h.got, numbers(0, 2))
		} else {
			fails(t, r.finish(), "1 event was refused or given up")
			gets(t, &h.got, numbers(1, 2))
			r.reaches("events_failed_total", 1)
		}
	}
}

func TestWebhookFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	other := newHook(t, 200)
	first := httptest.NewServer(http.RedirectHandler(other.URL+"/"+marker, http.StatusTemporaryRedirect))
	defer first.Close()
	r := setup{unit: "webhook", file: true, with: with{"url": first.URL, "token": marker, "drain": "0s"}}.start(t)
	r.send(0, 1)
	r.says("redirects are not followed")
	fails(t, r.finish(), "1 event was not delivered")
	gets(t, &other.got, nil)
}

func TestWebhookVerifiesItsServerAndShowsItsCertificate(t *testing.T) {
	t.Parallel()
	certificate, cert, key := pemFiles(t)
	h := unstartedHook(t, 200)
	h.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}, ClientAuth: tls.RequireAnyClientCert}
	h.StartTLS()
	url := strings.Replace(h.URL, "//", "//me:"+marker+"@", 1)
	r := setup{unit: "webhook", with: with{"url": url, "cert": cert, "key": key}}.start(t)
	r.send(0, 1)
	r.says("certificate is not trusted")
	setup{unit: "webhook", with: with{"url": url, "trust": cert, "cert": cert, "key": key}}.start(t).send(1, 2)
	gets(t, &h.got, numbers(1, 2))
	logs(t, &h.got, "Basic bWU6czNjcjN0")
}

func TestAStuckReceiverHoldsNoCameraUp(t *testing.T) {
	t.Parallel()
	h := newHook(t, 0)
	r := setup{unit: "webhook", with: with{"url": h.URL, "limit": 20, "timeout": "300ms"}}.start(t)
	r.send(0, 3000)
	r.reaches("events_refused_total", 2980)
	r.reaches("events_waiting", 20)
	r.says("the queue is full")
	r.says("no answer in time")
	h.status.Store(200)
	gets(t, &h.got, numbers(0, 20))
	fails(t, r.finish(), "2980 events were refused")
}

func TestAFileWaitsForRoom(t *testing.T) {
	t.Parallel()
	h := newHook(t, 503)
	r := setup{unit: "webhook", file: true, with: with{"url": h.URL, "limit": 1}}.start(t)
	r.send(0, 2)
	r.says("503")
	h.status.Store(200)
	r.send(2, 100)
	must(t, r.finish())
	gets(t, &h.got, numbers(0, 100))
}

func TestClosingFreesAFileThatWaits(t *testing.T) {
	t.Parallel()
	r := setup{unit: "webhook", file: true, with: with{"url": newHook(t, 0).URL, "limit": 1, "drain": "50ms"}}.start(t)
	r.send(0, 2)
	r.graph.Close()
	fails(t, r.graph.Wait(), "2 events were not delivered")
}
