package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/drivers/web"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

const tenBytesToCome = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n"

func TestUnitsSeeTheRequestAndLogsDoNot(t *testing.T) {
	s := start(t, chain(flowunit.Map, &work{do: func(item flowunit.Item, body string, put func(any)) error {
		r := item.Source().Meta.(*web.Request)
		if item.Node().Log.Info("seen", "meta", r); body == "fail" {
			return errors.New("it failed")
		}
		put(fmt.Sprintln(r.Method, r.Path, r.Query.Get("key"), r.ContentType, body))
		return nil
	}}))
	const path = "/hush1?key=hush2"
	like(t, s.ask(t.Context(), http.MethodPut, path, strings.NewReader("x"), "Content-Type", "a/b"), "200 text/plain.* PUT /hush1 hush2 a/b x\n$")
	like(t, s.ask(t.Context(), http.MethodPut, path, strings.NewReader("fail")), "422")
	s.Close()
	ended := s.Wait()
	metrics, err := s.engine.Metrics().Gather()
	must(t, err)
	if told := fmt.Sprint(s.log.String(), metrics, ended); strings.Contains(told, "hush") || !strings.Contains(told, "source=request-2") {
		t.Errorf("got %s", told)
	}
}

func TestLargeBodiesAreRefused(t *testing.T) {
	s := start(t, chain(flowunit.Map, echo(), "max_body", 9))
	like(t, s.post("123456789"), "200")
	like(t, s.begin(tenBytesToCome+"\r\n")(), "413 .*9 bytes")
	like(t, s.ask(t.Context(), http.MethodPost, "/", io.MultiReader(strings.NewReader("no length is given"))), "413")
	like(t, s.begin(tenBytesToCome+"Padding: "+strings.Repeat("x", 30<<10)+"\r\n\r\n")(), "431")
}

func TestSlowSendersAndSlowGraphsTimeOut(t *testing.T) {
	unit, _, _ := held()
	s := start(t, chain(flowunit.Map, unit, "timeout", "200ms"))
	slowHeaders, slowBody := s.begin(tenBytesToCome), s.begin(tenBytesToCome+"\r\n123")
	like(t, s.post("x"), "504 .*200ms")
	like(t, slowBody(), "408 .*200ms")
	like(t, slowHeaders(), ".*EOF")
}

func TestClientsThatLeaveFreeTheirPlacesButCannotFillTheQueue(t *testing.T) {
	unit, called, letGo := held()
	s := start(t, chain(flowunit.Map, unit, "max_requests", 1))
	ctx, leave := context.WithCancel(t.Context())
	first := later(func() string { return s.ask(ctx, http.MethodPost, "/", strings.NewReader("first")) })
	<-called
	like(t, s.post("x"), "503 .*max_requests")
	leave()
	<-first

	giveUp := func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		s.ask(ctx, http.MethodPost, "/", strings.NewReader("unwanted"))
		return s.Stats().Streams > 1
	}
	eventually(t, "a free place", giveUp)
	for range 5 {
		time.Sleep(20 * time.Millisecond)
		giveUp()
	}
	if streams := s.Stats().Streams; streams != 2 {
		t.Errorf("%d streams were queued", streams)
	}
	close(letGo)
	eventually(t, "an answer", func() bool { return strings.HasPrefix(s.post("last"), "200") })
	like(t, <-called, "last")
	for range 100 {
		like(t, s.post("")[:3], "200") // a place is free by the time its client has the answer
		<-called
	}
}

func TestForeignPagesAreRefused(t *testing.T) {
	s := start(t, chain(flowunit.Map, echo(), "hosts", []string{"Proxy.test"}))
	like(t, s.post("x", "Origin", "https://site.test"), "403")
	like(t, s.post("x", "Origin", "null"), "403")
	like(t, s.post("x", "Origin", "http://127.0.0.1:1"), "403")
	like(t, s.ask(t.Context(), http.MethodGet, "/", nil, "Sec-Fetch-Site", "cross-site"), "403")
	like(t, s.post("x", "Host", "localhost.site.test", "Origin", "http://localhost.site.test", "Sec-Fetch-Site", "same-origin"), "403 .*hosts")
	if streams := s.Stats().Streams; streams != 0 {
		t.Errorf("%d reached the graph", streams)
	}
	like(t, s.post("x", "Origin", "http://"+s.address), "200")
	for _, host := range []string{"localhost:80", "[::1]:80", "proxy.test"} {
		like(t, s.post("x", "Host", host), "200")
	}
}

func TestWithoutAReplyNodeRequestsAreAccepted(t *testing.T) {
	unit, called, _ := held()
	g := chain(flowunit.Map, unit)
	g.Remove("reply")
	like(t, start(t, g).post("x"), "202")
	like(t, <-called, "x")
}

func TestClosingAnswersRequestsInFlight(t *testing.T) {
	unit, called, letGo := held()
	s := start(t, chain(flowunit.Map, unit))
	silent, sending := s.begin(""), s.begin(tenBytesToCome+"Expect: 100-continue\r\n\r\n")
	like(t, sending(), "100")
	working := later(func() string { return s.post("in flight") })
	<-called
	s.Close()
	like(t, sending(), "503 .*stopping")
	like(t, s.post("late"), "503 .*stopping")
	close(letGo)
	like(t, <-working, "200 .*in flight")
	must(t, s.Wait())
	like(t, silent(), ".*EOF")
	free, err := net.Listen("tcp", s.address)
	must(t, err)
	free.Close()
}

func TestCancellingAnswersToo(t *testing.T) {
	unit, called, _ := held()
	s := start(t, chain(flowunit.Map, unit))
	working := later(func() string { return s.post("x") })
	<-called
	s.Cancel()
	like(t, <-working, "503 .*stopping")
}

type unopenable struct{ work }

func (*unopenable) Open(*flowunit.Node) error { return errors.New("no model") }

func TestStartingFailsClearly(t *testing.T) {
	taken := start(t, chain(flowunit.Map, echo())).address
	for listen, want := range map[string]string{taken: ".*cannot listen on " + taken + ".*in use", "8080": ".*HOST:PORT", ":99999": ".*HOST:PORT"} {
		g := chain(flowunit.Map, echo())
		g.Nodes[0].Options = nil
		g.Nodes[0].With("listen", listen)
		_, err := try(t, g)
		like(t, fmt.Sprint(err), want)
	}
	if s, err := try(t, chain(flowunit.Map, &unopenable{})); err == nil || s.address != "" {
		t.Errorf("got %v, and a listener at %q", err, s.address)
	}
}

type refusingSink struct{ In flowunit.In[[]byte] }

func (*refusingSink) Process(flowunit.Item) error { return nil }

func (*refusingSink) Plan(flowunit.Plan) ([]*stream.Stream, error) {
	return nil, errors.New("the file exists")
}

func TestASinkThatRefusesLeavesThePortFree(t *testing.T) {
	g := chain(flowunit.Map, echo())
	g.AddValue("sink", flowunit.Spec{}, &refusingSink{})
	g.Connect("request -> sink")
	s, err := try(t, g)
	like(t, fmt.Sprint(err), "the file exists")
	if s.address != "" {
		free, err := net.Listen("tcp", s.address)
		must(t, err)
		free.Close()
	}
}

type batchSize struct {
	In  flowunit.In[[]byte]
	Out flowunit.Out[string]
}

func (u *batchSize) ProcessBatch(items []flowunit.Item) error {
	for _, item := range items {
		u.Out.Put(item, fmt.Sprintf("%s of %d", u.In.Get(item), len(items)))
	}
	return nil
}

func TestConcurrentRequestsShareABatch(t *testing.T) {
	g := chain(flowunit.Map, &batchSize{})
	g.Nodes[1].Set("batch", 8).Set("batch_wait", "10s")
	s := start(t, g)
	var answers []chan string
	for i := range 8 {
		answers = append(answers, later(func() string { return s.post(fmt.Sprint(i)) }))
	}
	for i, answer := range answers {
		like(t, <-answer, fmt.Sprintf("200 .* %d of 8$", i))
	}
}
