package deliver_test

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/eclipse/paho.golang/paho"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

// broker is a real one, and a subscriber to all topics whose session outlasts a restart.
type broker struct {
	t           *testing.T
	config      string
	url, tlsURL string
	trust       string
	server      *exec.Cmd
	watch       *paho.Client
	got         fixture.Log
}

const oddPassword = "p@ss#/%23" + marker

// newBroker lets anyone publish but the user reader. It has the user writer too.
func newBroker(t *testing.T) *broker {
	if _, err := exec.LookPath("mosquitto"); err != nil {
		fixture.Missing(t, "mosquitto")
	}
	dir, port, tlsPort := t.TempDir(), freePort(t), freePort(t)
	certificate, _, key := pemFiles(t)
	b := &broker{
		t: t, url: fmt.Sprint("mqtt://127.0.0.1:", port), tlsURL: fmt.Sprint("mqtts://127.0.0.1:", tlsPort),
		trust: fixture.Write(t, filepath.Join(dir, "cert.pem"), certificate.PEM),
	}
	fixture.Output(t, "mosquitto_passwd", "-U", fixture.Write(t, filepath.Join(dir, "users"), "reader:"+oddPassword+"\nwriter:"+oddPassword+"\n"))
	fixture.Write(t, filepath.Join(dir, "acl"), "topic #\nuser reader\ntopic read #\nuser writer\ntopic #\n")
	b.config = fixture.Write(t, filepath.Join(dir, "mosquitto.conf"), fmt.Sprintf(`user root
allow_anonymous true
password_file %[1]s/users
acl_file %[1]s/acl
persistence true
persistence_location %[1]s/
max_packet_size 4000
listener %[2]d 127.0.0.1
listener %[3]d 127.0.0.1
certfile %[1]s/cert.pem
keyfile %[4]s
`, dir, port, tlsPort, key))
	b.start()
	return b
}

func (b *broker) start() {
	var log fixture.Log
	b.server = spawn(b.t, exec.Command("mosquitto", "-c", b.config), &log, &log)
	logs(b.t, &log, " running")
	conn, err := net.Dial("tcp", strings.TrimPrefix(b.url, "mqtt://"))
	must(b.t, err)
	b.watch = paho.NewClient(paho.ClientConfig{Conn: conn, OnPublishReceived: []func(paho.PublishReceived) (bool, error){
		func(m paho.PublishReceived) (bool, error) {
			_, err := fmt.Fprintln(&b.got, m.Packet.Topic, string(m.Packet.Payload))
			return true, err
		},
	}})
	_, err = b.watch.Connect(b.t.Context(), &paho.Connect{ClientID: "watch", Properties: &paho.ConnectProperties{SessionExpiryInterval: new(uint32(600))}})
	must(b.t, err)
	_, err = b.watch.Subscribe(b.t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "#", QoS: 1}}})
	must(b.t, err)
}

// stop lets the broker save what it has.
func (b *broker) stop() {
	must(b.t, b.server.Process.Signal(syscall.SIGTERM))
	must(b.t, b.server.Wait())
	<-b.watch.Done()
}

func spawn(t *testing.T, p *exec.Cmd, stdout, stderr *fixture.Log) *exec.Cmd {
	p.Stdout, p.Stderr = stdout, stderr
	must(t, p.Start())
	t.Cleanup(func() {
		if _, _ = p.Process.Kill(), p.Wait(); t.Failed() || strings.Contains(stderr.String(), "DATA RACE") {
			t.Errorf("%s said:\n%s", p.Args, stderr)
		}
	})
	return p
}

func TestMQTTWaitsForItsBroker(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	r := setup{unit: "mqtt", with: with{"url": b.url}}.start(t)
	r.send(0, 10)
	gets(t, &b.got, numbers(0, 10))
	b.stop()
	r.send(10, 300)
	r.says("cannot deliver events")
	b.start()
	gets(t, &b.got, numbers(0, 300))
	logs(t, &b.got, `frameloom/door/gate {"source":"door","id":"299"`)
	r.says("delivers events again")
	must(t, r.finish())
}

func TestMQTTKeepsNamesAsTextAndGivesUpWhatIsTooLarge(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	r := setup{unit: "mqtt", file: true, with: with{"url": b.url + "/{source}/{kind}/{rule}"}}.start(t)
	r.feed.in <- media.Event{ID: "0", Snapshot: strings.Repeat("x", 4000)}
	r.feed.in <- media.Event{ID: "1", Source: "$SYS/+/#\x00\uffff", Kind: "enter", Rule: "大门 {kind}"}
	fails(t, r.finish(), "1 event was refused or given up")
	gets(t, &b.got, numbers(1, 2))
	logs(t, &b.got, "%24SYS%2F%2B%2F%23%00%EF%BF%BF/enter/大门 {kind} {")
}

func TestMQTTLogsInAndVerifies(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	stranger := fixture.Write(t, filepath.Join(t.TempDir(), "other.pem"), cameratest.NewCertificate(nil, "127.0.0.1").PEM)
	for says, options := range map[string]with{
		"refuses the connection: not authorised": {"url": b.url, "username": "writer", "password": marker},
		"refuses the event: not authorised":      {"url": b.url, "username": "reader", "password": oddPassword},
		"certificate is not trusted":             {"url": b.tlsURL, "trust": stranger},
	} {
		r := setup{unit: "mqtt", with: options}.start(t)
		r.send(0, 1)
		r.says(says)
		r.reaches("events_waiting", 1)
	}
	url := strings.Replace(b.tlsURL, "//", "//writer:p%40ss%23%2F%2523"+marker+"@", 1)
	setup{unit: "mqtt", with: with{"url": url, "trust": b.trust}}.start(t).send(1, 3)
	gets(t, &b.got, numbers(1, 3))
}
