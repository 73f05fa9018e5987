package processtest

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/natsconn"
)

const zone = `"zones": "middle = 0,0 1,0 1,1 0,1 dwell=1s"`

type sighting struct {
	ID     int64
	Kind   string
	Worker string
	Event  struct {
		ID, Snapshot, Clip string
		Lease              uint64
	}
}

// hear returns the first event of a stream that has some text.
func (w *worker) hear(query, text string) (heard sighting) {
	w.Helper()
	response := w.open("GET /api/events"+query, "")
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && strings.Contains(data, text) {
			w.must(json.Unmarshal([]byte(data), &heard))
			return heard
		}
	}
	w.Fatalf("no event had %s", text)
	return heard
}

func example() string { return filepath.Join(fixture.Root(), "examples/watch.yaml") }

func TestAnyWorkerShowsTheWholeFleetOverTLS(t *testing.T) {
	keys, certificate := t.TempDir(), cameratest.NewCertificate(nil, "127.0.0.1")
	key, err := x509.MarshalPKCS8PrivateKey(certificate.TLS.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := fixture.Write(t, keys+"/cert.pem", certificate.PEM)
	fixture.Write(t, keys+"/key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	// Messages are small here, so that pictures and files take several.
	s := newSite(t, 1, fmt.Sprintf(`max_payload: 4000
		tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 20}
		authorization {user: ann, password: s3cret, timeout: 20}`, cert, keys+"/key.pem"))
	s.args = append(s.args, "--nats-user", "ann", "--nats-trust", cert, "--nats-cert", cert, "--nats-key", keys+"/key.pem", "--verbose")
	refused := s.launch(t.TempDir())
	refused.says("Authorization Violation")
	s.env = append(s.env, "FRAMELOOM_NATS_PASSWORD=s3cret")

	home := t.TempDir()
	a := s.launch(home, example(), "--set", "folder="+home+"/recordings", "--name", "a").serving()
	a.add(`"worker":"a"`, "door", zone)
	b := s.start("b")
	lease := b.settles("a:1")["door"].Lease
	b.until(func() string {
		got := b.ask("GET /api/wall?source=door&large=door", "")
		return unless(strings.Contains(got, `"source":"door"`) && strings.Contains(got, `"name":"middle"`) && strings.Contains(got, "\xff\xd8\xff"), "got %.200q", got)
	})
	b.hear("?results=1&source=door", `"objects":[{"label":"car"`)
	b.hear("", `"kind":"added"`)
	seen := b.hear("", `"kind":"dwell"`)
	if seen.Worker != "a" || seen.Event.Lease != lease || lease == 0 {
		t.Errorf("got %+v under the lease %d", seen, lease)
	}
	conn, err := natsconn.Config{URL: s.URL, Username: "ann", Password: "s3cret", Trust: cert, Cert: cert, Key: keys + "/key.pem"}.Connect(slog.Default())
	s.must(err)
	defer conn.Close()
	asked, err := conn.SubscribeSync("_frameloom.worker.*.file")
	s.must(errors.Join(err, conn.Flush()))
	files := "GET /api/events/" + seen.Event.ID
	if b.ask(files+"/snapshot", "") != "200 "+string(fixture.Read(t, seen.Event.Snapshot)) {
		t.Error("the snapshot is not the file")
	}
	_, err = asked.NextMsg(10 * time.Second) // it came over NATS, although both have the same disk
	s.must(err)

	a.stop()
	s.must(os.Rename(seen.Event.Clip, home+"/away"))
	b.expect("503 .*worker a", files+"/clip", "")
	s.must(os.Rename(home+"/away", seen.Event.Clip))
	s.launch(home, "--name", "a").serving()
	clip := string(fixture.Read(t, seen.Event.Clip))
	if b.ask(files+"/clip", "") != "200 "+clip || b.ask(files+"/clip", "", "Range", "bytes=100-199") != "206 "+clip[100:200] {
		t.Error("the clip is not the file")
	}
	b.until(func() string { // it has the camera now
		return unless(strings.Contains(b.results.String(), `"lease":`), "no event")
	})
	if later := b.hear("", fmt.Sprintf(`"lease":%d`, b.sources()["door"].Lease)); later.Event.Lease <= lease {
		t.Errorf("the lease %d is followed by %+v", lease, later)
	}
	if logs := refused.log.String() + a.log.String() + b.log.String(); strings.Contains(logs, "s3cret") {
		t.Error("a log has the password")
	}
}

func TestALoneServiceKeepsItsEventsAndWaitsForNoLease(t *testing.T) {
	s, home := newSite(t, 0, ""), t.TempDir()
	args := []string{example(), "--set", "folder=" + home + "/recordings"}
	w := s.launch(home, args...).serving()
	w.add("", "door", zone)
	seen := w.hear("", `"kind":"dwell"`)
	w.stop()
	s.launch(home, args...).serving().kill()

	w = s.launch(home, args...).serving()
	w.expect(`200 {"params".*"name":"door".*"fixed":false,"state":"(connecting|up)"`, "GET /api/sources", "")
	w.expect("200 ", "GET /api/events/"+seen.Event.ID+"/snapshot", "")
	if again := w.hear("", `"kind":"dwell"`); again != seen || seen.Event.Lease != 0 || seen.Worker != "" {
		t.Errorf("%+v became %+v", seen, again)
	}
	w.expect(`200 {"workers":\[\]}`, "GET /api/workers", "")
}
