package web_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers/web"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/scheduler"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = fixture.Must

// work is a unit that does what a test says.
type work struct {
	In  flowunit.In[[]byte]
	Out flowunit.Out[any]

	do func(item flowunit.Item, body string, put func(any)) error
}

func (w *work) Process(item flowunit.Item) error {
	return w.do(item, string(w.In.Get(item)), func(value any) { w.Out.Put(item, value) })
}

func echo() *work {
	return &work{do: func(_ flowunit.Item, body string, put func(any)) error {
		put(body)
		return nil
	}}
}

// held is an echo that says when it is called, and then waits to be let go.
func held() (unit *work, called chan string, letGo chan struct{}) {
	called, letGo = make(chan string, 100), make(chan struct{})
	return &work{do: func(item flowunit.Item, body string, put func(any)) error {
		called <- body
		select {
		case <-letGo:
		case <-item.Node().Context.Done():
		}
		put(body)
		return nil
	}}, called, letGo
}

// chain is request -> work -> reply, with pairs of options for the first.
func chain(kind flowunit.Kind, unit any, options ...any) *graphs.Graph {
	g := &graphs.Graph{}
	request := g.Add("request", "http_request").With("listen", ":0")
	for i := 0; i < len(options); i += 2 {
		request.With(options[i].(string), options[i+1])
	}
	g.AddValue("work", flowunit.Spec{Kind: kind, Concurrent: true, Tuning: flowunit.Tuning{Waits: true}}, unit)
	g.Add("reply", "http_reply")
	g.Connect("request -> work -> reply")
	return g
}

type service struct {
	*scheduler.Graph
	t       *testing.T
	engine  *frameloom.Engine
	log     fixture.Log
	address string
}

func try(t *testing.T, g *graphs.Graph) (*service, error) {
	s := &service{t: t}
	s.engine = frameloom.NewEngine(frameloom.Options{Workers: 2, Log: slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	t.Cleanup(s.engine.Close)
	plan, err := g.Check(nil)
	if err == nil {
		s.Graph, err = s.engine.Start(t.Context(), plan, nil)
	}
	s.address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(s.log.String())
	return s, err
}

func start(t *testing.T, g *graphs.Graph) *service {
	t.Helper()
	s, err := try(t, g)
	must(t, err)
	return s
}

func describe(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Content-Type"), body)
}

// ask returns the status, content type and body of the answer.
func (s *service) ask(ctx context.Context, method, path string, body io.Reader, headers ...string) string {
	request, _ := http.NewRequestWithContext(ctx, method, "http://"+s.address+path, body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	return describe(new(http.Transport).RoundTrip(request))
}

func (s *service) post(body string, headers ...string) string {
	return s.ask(s.t.Context(), http.MethodPost, "/", strings.NewReader(body), headers...)
}

func later(ask func() string) chan string {
	answer := make(chan string, 1)
	go func() { answer <- ask() }()
	return answer
}

// begin sends some text and no more. The function waits for what the server says next.
func (s *service) begin(text string) func() string {
	conn, err := net.Dial("tcp", s.address)
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	_, err = io.WriteString(conn, text)
	must(s.t, err)
	reader := bufio.NewReader(conn)
	return func() string { return describe(http.ReadResponse(reader, nil)) }
}

func like(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)^" + pattern).MatchString(got) {
		t.Errorf("got %.300q, want %q", got, pattern)
	}
}

var eventually = fixture.Eventually
