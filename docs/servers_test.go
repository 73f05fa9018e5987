package docs_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
)

const servicePort = "8420"

// address matches one that the program itself listens on, else a URL, else any other host that curl or a flag might be given.
var address = regexp.MustCompile(`(\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\B):(8420|8554|8080|9\d\d\d)\b` +
	`|(\w+)://[^\s'",}]+|\blocalhost\b|\b(?:\d+\.){3}\d+\b|\b[\w.-]+\.(?:com|org|net|local)\b`)

// local replaces every address in a text by one on loopback that is the test's own.
func (r *reader) local(text string) string {
	return address.ReplaceAllStringFunc(text, func(found string) string {
		match := address.FindStringSubmatch(found)
		if match[2] != "" {
			return match[1] + r.port(match[2])
		}
		url := r.server(match[3])
		if url == "" {
			r.Fatalf("the test has no server to stand for %s in: %s", found, text)
		}
		return url
	})
}

func (r *reader) port(written string) string {
	if r.ports[written] == "" {
		r.ports[written] = cameratest.FreeAddress(r)
	}
	return r.ports[written]
}

// server returns the URL of the page's server for a scheme, which it starts if need be.
func (r *reader) server(scheme string) string {
	if url, ok := r.servers[scheme]; ok {
		return url
	}
	switch scheme {
	case "rtsp":
		r.servers[scheme] = cameratest.Start(r, cameratest.Options{}).Publish("camera", r.path("clips/a.mp4")).URL
	case "nats":
		r.servers[scheme] = natstest.Start(r, 1, "").URL
	case "mqtt":
		r.servers[scheme] = "mqtt://" + r.broker()
	case "http", "https":
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method != http.MethodPost { // such as for a model
				http.NotFound(w, request)
			}
		}))
		r.Cleanup(receiver.Close)
		r.servers[scheme] = receiver.URL
	}
	return r.servers[scheme]
}

func (r *reader) broker() string {
	if _, err := exec.LookPath("mosquitto"); err != nil {
		fixture.Missing(r, "mosquitto")
	}
	listen := cameratest.FreeAddress(r)
	host, port, _ := strings.Cut(listen, ":")
	fixture.Write(r, r.path("mosquitto.conf"), "allow_anonymous true\nlistener "+port+" "+host+"\n")
	p := r.start("mosquitto -c mosquitto.conf")
	r.Cleanup(p.stop)
	p.await(" running")
	return listen
}
