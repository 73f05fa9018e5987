package deliver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/flowunit"
)

var (
	natsProtocol = protocol{"nats", "nats", "tls", "4222", "4222"}
	natsNaming   = naming{option: "subject", separator: ".", reserved: "*> "}
)

func init() {
	flowunit.Register[natsUnit](spec(natsProtocol, "Publishes each event as JSON to a NATS server, with its id as Nats-Msg-Id."))
}

type natsUnit struct {
	URL         string        `option:"url" required:"true" help:"The server, as nats://host:4222, or tls://host:4222. A path is the subject."`
	Subject     string        `option:"subject" help:"The subject, in which {source}, {rule} and {kind} are filled in. The default is frameloom.{source}.{rule}."`
	Ack         string        `option:"ack" default:"auto" oneof:"auto,stream,server" help:"Who must have an event: a JetStream stream, or just the server. With auto, a stream if one listens to the subject."`
	Token       string        `option:"token" help:"A token to log in with."`
	Credentials flowunit.Path `option:"credentials" help:"A .creds file to log in with."`
	endpoint
	sink

	subject topic
	login   []nats.Option
	socket  net.Conn
	conn    *nats.Conn
	js      jetstream.JetStream
	// denied is the latest connection on which the server has not allowed something.
	denied atomic.Pointer[nats.Conn]
}

func (u *natsUnit) Validate() (err error) {
	if err = u.parse(u.URL, natsProtocol); err == nil {
		u.subject, err = newTopic(natsNaming, u.Subject, u.url)
	}
	if err == nil {
		u.Token, err = cleanToken(u.Token)
	}
	return err
}

func (u *natsUnit) Open(node *flowunit.Node) error {
	u.login = []nats.Option{nats.UserInfo(u.user, u.secret), nats.Token(u.Token)}
	if u.secret == "" && u.Token == "" { // as in nats://token@host
		u.login = []nats.Option{nats.Token(u.user)}
	}
	if u.Credentials != "" {
		text, err := readPEM("credentials", u.Credentials)
		if err != nil {
			return err
		}
		u.login = append(u.login, nats.UserCredentialBytes(text))
	}
	if err := u.load(); err != nil {
		return err
	}
	if u.secure {
		u.login = append(u.login, nats.Secure(u.tls))
	}
	return u.open(node, u)
}

// dialled gives the client a connection that has been made.
type dialled struct{ net.Conn }

func (d dialled) Dial(string, string) (net.Conn, error) { return d.Conn, nil }

func (u *natsUnit) connect(ctx context.Context) (err error) {
	if u.socket, err = u.dial(ctx); err != nil {
		return err
	}
	socket := u.socket
	defer cutWith(ctx, socket)()
	u.conn, err = nats.Connect("nats://"+u.address, append([]nats.Option{
		nats.SetCustomDialer(dialled{socket}), nats.SkipHostLookup(), nats.IgnoreDiscoveredServers(), nats.NoReconnect(),
		nats.Name("frameloom"), nats.Timeout(u.Timeout),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) { // no answer will come, so the wait is ended
				u.denied.Store(conn)
				socket.Close()
			}
		}),
	}, u.login...)...)
	if err == nil {
		u.js, err = jetstream.New(u.conn)
	}
	if err != nil {
		u.socket.Close()
	}
	return natsFault(err)
}

func (u *natsUnit) send(ctx context.Context, e *event) error {
	defer cutWith(ctx, u.socket)()
	message := &nats.Msg{Subject: u.subject.of(e), Data: e.line}
	if u.conn.HeadersSupported() {
		message.Header = nats.Header{jetstream.MsgIDHeader: {e.ID}}
	}
	stream, err := u.streamed(ctx, message.Subject)
	looked := err == nil
	if stream {
		_, err = u.js.PublishMsg(ctx, message)
	} else if looked {
		if err = u.conn.PublishMsg(message); err == nil {
			err = u.conn.FlushWithContext(ctx)
		}
	}
	// A server drops a message that it does not allow, and says so before it answers the flush.
	if errors.Is(u.conn.LastError(), nats.ErrPermissionViolation) || u.denied.Load() == u.conn {
		text := "the server does not allow this user to publish to the subject"
		if !looked {
			text = "the server does not allow this user to look for a stream; set ack to stream or server"
		}
		return fault{text: text}
	}
	return natsFault(err)
}

// streamed reports whether a stream is to acknowledge a subject. It asks each time, since streams come and go.
func (u *natsUnit) streamed(ctx context.Context, subject string) (bool, error) {
	if enabled, _ := u.conn.ConnectedServerJetStream(); u.Ack != "auto" || !enabled {
		return u.Ack == "stream", nil
	}
	_, err := u.js.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return false, nil
	}
	return err == nil, err
}

func (u *natsUnit) close() {
	u.socket.Close() // first, since the client would wait to flush
	u.conn.Close()
}

func natsFault(err error) error {
	const tooLarge = 10054
	api, isAPI := errors.AsType[*jetstream.APIError](err)
	switch {
	case errors.Is(err, nats.ErrMaxPayload), isAPI && api.ErrorCode == tooLarge:
		return fault{text: "it is larger than the server allows", final: true}
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return fault{text: "the server refuses the login"}
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fault{text: "the server does not offer TLS"}
	case errors.Is(err, jetstream.ErrNoStreamResponse), errors.Is(err, nats.ErrNoResponders):
		return fault{text: "no stream answers for the subject"}
	case isAPI:
		return fault{text: fmt.Sprint("JetStream refuses the event with error ", api.ErrorCode)}
	}
	return err
}
