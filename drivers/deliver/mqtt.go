package deliver

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/frameloom/frameloom/flowunit"
)

var (
	mqttProtocol = protocol{"mqtt", "mqtt", "mqtts", "1883", "8883"}
	mqttNaming   = naming{option: "topic", separator: "/", reserved: "+#"}
)

func init() {
	flowunit.Register[mqtt](spec(mqttProtocol, "Publishes each event as JSON to a broker of MQTT 5, with QoS 1."))
}

// mqtt speaks version 5 because in 3.1.1 a broker acknowledges a message that it does not allow, and drops it.
type mqtt struct {
	URL      string `option:"url" required:"true" help:"The broker, as mqtt://host:1883, or mqtts://host:8883 for TLS. A path is the topic."`
	Topic    string `option:"topic" help:"The topic, in which {source}, {rule} and {kind} are filled in. The default is frameloom/{source}/{rule}."`
	ClientID string `option:"client_id" help:"For a broker that asks for a certain one. By default it is random."`
	endpoint
	sink

	topic  topic
	conn   net.Conn
	client *paho.Client
	// largest is the packet that the broker takes, if it has said.
	largest *uint32
}

func (u *mqtt) Validate() (err error) {
	if err = u.parse(u.URL, mqttProtocol); err == nil {
		u.topic, err = newTopic(mqttNaming, u.Topic, u.url)
	}
	return err
}

func (u *mqtt) Open(node *flowunit.Node) error {
	if err := u.load(); err != nil {
		return err
	}
	return u.open(node, u)
}

func (u *mqtt) connect(ctx context.Context) (err error) {
	if u.conn, err = u.dial(ctx); err != nil {
		return err
	}
	defer cutWith(ctx, u.conn)()
	conn := u.conn
	if u.secure {
		conn = tls.Client(conn, u.tls)
	}
	u.client = paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), PacketTimeout: u.Timeout})
	answer, err := u.client.Connect(ctx, &paho.Connect{
		ClientID: cmp.Or(u.ClientID, "frameloom"+rand.Text()[:14]), CleanStart: true, KeepAlive: 30,
		Username: u.user, UsernameFlag: u.user != "", Password: []byte(u.secret), PasswordFlag: u.secret != "",
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(1))}, // the client keeps room for that many
	})
	if u.largest = nil; answer != nil && answer.ReasonCode != 0 {
		u.conn.Close()
		return mqttFault("the connection", answer.ReasonCode)
	} else if answer != nil && answer.Properties != nil {
		u.largest = answer.Properties.MaximumPacketSize
	}
	return err
}

func (u *mqtt) send(ctx context.Context, e *event) error {
	const header = 32 // with the content type
	topic := u.topic.of(e)
	if u.largest != nil && header+len(topic)+len(e.line) > int(*u.largest) {
		return fault{text: fmt.Sprintf("the broker takes at most %d bytes", *u.largest), final: true}
	}
	defer cutWith(ctx, u.conn)()
	answer, err := u.client.Publish(ctx, &paho.Publish{
		Topic: topic, QoS: 1, Payload: e.line, Properties: &paho.PublishProperties{ContentType: "application/json"},
	})
	if answer != nil && err != nil {
		return mqttFault("the event", answer.ReasonCode)
	}
	return err
}

func (u *mqtt) close() {
	_ = u.conn.SetDeadline(time.Now().Add(200 * time.Millisecond))
	_ = u.client.Disconnect(&paho.Disconnect{}) // only a courtesy
	u.conn.Close()
	<-u.client.Done()
}

// mqttFault words a reason code. The broker's own words may quote the login.
func mqttFault(what string, code byte) fault {
	const tooLarge, badPayload = 0x95, 0x99
	reason := map[byte]string{
		0x01: "it does not speak MQTT 5", 0x84: "it does not speak MQTT 5", 0x85: "the client_id is not valid",
		0x86: "wrong user name or password", 0x87: "not authorised", 0x88: "it is unavailable", 0x89: "it is busy",
		0x90: "the topic is not valid", tooLarge: "it is too large", 0x97: "a quota is used up", badPayload: "the payload is not valid",
	}[code]
	return fault{
		text:  fmt.Sprintf("the broker refuses %s: %s", what, cmp.Or(reason, fmt.Sprintf("reason code %#x", code))),
		final: what == "the event" && (code == tooLarge || code == badPayload),
	}
}
