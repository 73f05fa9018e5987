package deliver_test

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/drivers/deliver"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
)

func TestWrongOptionsAreNamedButNotQuoted(t *testing.T) {
	const host = "127.0.0.1:0" // nothing can listen there
	for _, c := range []struct {
		unit, url, option, value, says string
	}{
		{"mqtt", marker, "", "", "must start with mqtt:// or mqtts://"},
		{"mqtt", "mqtt://me:a/" + marker + "@" + host, "", "", "percent-encode"},
		{"mqtt", "mqtt://me:1/" + marker + "@" + host, "", "", "an @ after its host"},
		{"webhook", "http://me:1#" + marker + "@" + host, "", "", "an @ after its host"},
		{"webhook", "http:///" + marker, "", "", "no host"},
		{"webhook", "http://" + host, "", "", "from 1 to 65535"},
		{"webhook", "http://HOOK", "token", marker + "\nX: y", "one line"},
		{"webhook", "http://HOOK", "trust", "ca.pem", "must start with https://"},
		{"webhook", "https://HOOK", "cert", "-----BEGIN " + marker, "cannot read the file of cert"},
		{"webhook", "https://HOOK", "trust", "endpoint_test.go", "holds no certificate"},
		{"mqtt", "mqtt://HOOK/a/#", "topic", "b", "both in url and in topic"},
		{"mqtt", "mqtt://HOOK", "topic", marker + "/+", `any of "+#"`},
		{"mqtt", "mqtt://HOOK", "topic", "{camera}", "{source}, {rule} and {kind}"},
		{"nats", "nats://HOOK", "subject", "a..b", "empty part"},
		{"nats", "nats://HOOK", "subject", strings.Repeat("{rule}", 9), "at most 2048 bytes"},
	} {
		unit := unittest.Named(t, c.unit).With("url", strings.Replace(c.url, "HOOK", newHook(t, 200).Listener.Addr().String(), 1))
		if c.option != "" {
			unit.With(c.option, c.value)
		}
		_, err := unit.Try(unittest.In[*media.Events]("events"))
		fails(t, err, c.says)
	}
}

func TestAServerThatEchoesGetsNoSecretIntoTheLog(t *testing.T) {
	t.Parallel()
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { echo.Close() })
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() { _, _ = io.Copy(conn, conn); conn.Close() }()
		}
	}()
	for _, scheme := range []string{"http", "https", "mqtt", "mqtts", "nats"} {
		url := scheme + "://me:" + marker + "@" + echo.Addr().String() + "/" + marker
		unit, err := deliver.UnitFor(url)
		must(t, err)
		r := setup{unit: unit, with: with{"url": url, "timeout": "500ms", "drain": "0s"}}.start(t)
		r.send(0, 1)
		r.says("cannot deliver events")
		fails(t, r.finish(), "1 event was not delivered")
	}
	_, err = deliver.UnitFor("ftp://" + marker)
	fails(t, err, "mqtt:// or mqtts://")
}
