package deliver_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

// startNATS starts a real server on loopback, and a client that writes down what goes to frameloom.>.
func startNATS(t *testing.T, options server.Options, got *fixture.Log, login ...nats.Option) (*server.Server, *nats.Conn) {
	options.Host, options.NoSigs = "127.0.0.1", true
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	s, err := server.NewServer(&options)
	must(t, err)
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if s.Start(); !s.ReadyForConnections(30 * time.Second) {
		t.Fatal("NATS did not start")
	}
	conn, err := nats.Connect("", append(login, nats.InProcessServer(s), nats.NoReconnect(), nats.Timeout(30*time.Second))...)
	must(t, err)
	t.Cleanup(conn.Close)
	_, err = conn.Subscribe("frameloom.>", func(m *nats.Msg) { fmt.Fprintln(got, m.Subject, m.Header.Get(nats.MsgIdHdr), string(m.Data)) })
	must(t, err)
	must(t, conn.Flush())
	return s, conn
}

func TestNATSWithoutAStream(t *testing.T) {
	t.Parallel()
	for _, enabled := range []bool{false, true} {
		var got fixture.Log
		s, _ := startNATS(t, server.Options{JetStream: enabled, StoreDir: t.TempDir(), MaxPayload: 4000}, &got)
		r := setup{unit: "nats", file: true, with: with{"url": s.ClientURL()}}.start(t)
		r.send(0, 50)
		r.feed.in <- media.Event{ID: "large", Snapshot: strings.Repeat("x", 4000)}
		r.feed.in <- media.Event{ID: "50", Source: "a b.*.>\r\nPUB x 0"}
		fails(t, r.finish(), "1 event was refused or given up")
		gets(t, &got, numbers(0, 51))
		logs(t, &got, "frameloom.a%20b%2E%2A%2E%3E%0D%0APUB%20x%200._ 50 {")
	}
}

func TestNATSWaitsForTheStreamThatListens(t *testing.T) {
	t.Parallel()
	options := server.Options{JetStream: true, StoreDir: t.TempDir(), Port: freePort(t)}
	s, conn := startNATS(t, options, new(fixture.Log))
	config := jetstream.StreamConfig{Name: "events", Subjects: []string{"site.>"}, MaxMsgs: 5, Discard: jetstream.DiscardNew}
	configure := func() jetstream.Stream {
		js, err := jetstream.New(conn)
		must(t, err)
		stream, err := js.CreateOrUpdateStream(t.Context(), config)
		must(t, err)
		return stream
	}
	configure()
	r := setup{unit: "nats", file: true, with: with{"url": s.ClientURL(), "subject": "site.{rule}"}}.start(t)
	r.send(0, 10)
	r.says("JetStream refuses the event")
	s.Shutdown()
	s.WaitForShutdown()
	r.send(9, 20) // with a repeat, which the stream drops
	_, conn = startNATS(t, options, new(fixture.Log))
	config.MaxMsgs = 100
	stream := configure()
	must(t, r.finish())
	for n := range uint64(20) {
		stored, err := stream.GetMsg(t.Context(), n+1)
		if must(t, err); idsIn(string(stored.Data))[0] != fmt.Sprint(n) {
			t.Fatalf("message %d is %s", n, stored.Data)
		}
	}
}

func TestNATSLogsInAndLosesNothingToARefusal(t *testing.T) {
	t.Parallel()
	var got fixture.Log
	certificate, cert, _ := pemFiles(t)
	only := func(subject string) *server.Permissions {
		return &server.Permissions{Publish: &server.SubjectPermission{Allow: []string{subject}}}
	}
	s, _ := startNATS(t, server.Options{
		JetStream: true, StoreDir: t.TempDir(), TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}, TLSTimeout: 30, AuthTimeout: 30,
		Users: []*server.User{
			{Username: "all", Password: oddPassword},
			{Username: "narrow", Password: oddPassword, Permissions: only("frameloom.>")},
		},
	}, &got, nats.UserInfo("all", oddPassword))
	as := func(user, password string, more with) *running {
		more["url"], more["username"], more["password"] = s.ClientURL(), user, password
		return setup{unit: "nats", with: more}.start(t)
	}
	for says, r := range map[string]*running{
		"refuses the login":          as("all", marker, with{"trust": cert}),
		"certificate is not trusted": as("all", oddPassword, with{}),
		"no stream answers":          as("all", oddPassword, with{"trust": cert, "ack": "stream", "subject": "other"}),
		"to publish to the subject":  as("narrow", oddPassword, with{"trust": cert, "ack": "server", "subject": marker}),
		"to look for a stream":       as("narrow", oddPassword, with{"trust": cert}),
	} {
		r.send(0, 1)
		r.says(says)
		r.reaches("events_delivered_total", 0)
	}
	as("narrow", oddPassword, with{"trust": cert, "ack": "server"}).send(1, 3)
	gets(t, &got, numbers(1, 3))
}

func TestNATSTakesAToken(t *testing.T) {
	t.Parallel()
	var got fixture.Log
	s, _ := startNATS(t, server.Options{Authorization: marker}, &got, nats.Token(marker))
	for n, options := range []with{{"url": s.ClientURL(), "token": marker}, {"url": strings.Replace(s.ClientURL(), "//", "//"+marker+"@", 1)}} {
		setup{unit: "nats", with: options}.start(t).send(n, n+1)
		gets(t, &got, numbers(0, n+1))
	}
}
