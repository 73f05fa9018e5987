package processtest

import (
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/natsconn"
)

func TestWorkersComeDieAndGo(t *testing.T) {
	s := newSite(t, 3, "")
	a, b := s.start("a", "--capacity", "4", "--fps", "2"), s.start("b", "--capacity", "8")
	for i := range 6 {
		[]*worker{a, b}[i%2].add(`"worker":"[ab]"`, fmt.Sprint(i), "")
	}
	two := b.settles("a:2 b:4")

	c := s.start("c", "--capacity", "12")
	three := a.settles("a:1 b:2 c:3")
	if moved := s.moved(two, three); moved != 3 {
		t.Errorf("a newcomer moved %d cameras", moved)
	}

	c.kill()
	killed := time.Now()
	a.expect(`200 .*"name":"c".*"state":"silent"`, "GET /api/workers", "")
	two = a.settles("a:2 b:4")
	if t.Log("a killed worker's cameras gave results after", time.Since(killed)); s.moved(three, two) != 3 {
		t.Errorf("%+v became %+v", three, two)
	}

	b.signal(syscall.SIGSTOP)
	one := a.settles("a:4")
	a.says("no worker has room")
	if s.moved(two, one); strings.Count(a.ask("GET /api/sources", ""), "no worker has room") != 2 {
		t.Errorf("got %+v", one)
	}
	for name, source := range one {
		if down := fmt.Sprintf("frameloom_source_up{source=%q} 0", name); source.Worker == "" && !strings.Contains(a.ask("GET /metrics", ""), down) {
			t.Errorf("the metrics lack %s", down)
		}
	}
	b.signal(syscall.SIGCONT)
	b.says("has given up its cameras")
	s.moved(one, b.settles("a:2 b:4"))

	a.stop()
	b.expect(`200 {"workers":\[{[^{]*"name":"b"[^{]*}\]}`, "GET /api/workers", "") // it is gone at once, not when its pulse expires
	b.settles("b:6")
	b.expect("204", "DELETE /api/sources/0", "")
	b.settles("b:5")
}

func (s *site) leaderOf(stream string) string {
	conn, err := natsconn.Config{URL: s.URL}.Connect(slog.New(slog.DiscardHandler))
	s.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.must(err)
	found, err := js.Stream(s.Context(), stream)
	s.must(err)
	return found.CachedInfo().Cluster.Leader
}

func TestLosingOneServerMovesNothingAndLosingTwoStopsTheCameras(t *testing.T) {
	s := newSite(t, 3, "")
	a, b, c := s.start("a", "--fps", "2"), s.start("b"), s.start("c")
	for i := range 3 {
		a.add("", fmt.Sprint(i), "")
	}
	before := a.settles("a:1 b:1 c:1")

	first := s.Named(s.leaderOf("KV_frameloom-pulses"))
	first.Kill()
	killed := time.Now()
	b.until(func() string { // an election may outlast one request
		got := b.ask("PATCH /api/sources/0", `{"params": {"fps": 3}}`)
		return unless(strings.HasPrefix(got, "200"), "got %s", got)
	})
	time.Sleep(time.Until(killed.Add(14 * time.Second)))
	if after := c.settles("a:1 b:1 c:1"); s.moved(before, after) > 0 || after["0"].Params["fps"] != "3" {
		t.Errorf("%+v became %+v", before, after)
	}

	second := s.Servers[0]
	if second == first {
		second = s.Servers[1]
	}
	second.Kill()
	for _, w := range []*worker{a, b, c} {
		w.says("has given up its cameras")
		w.expect("503 .*out of touch", "GET /readyz", "")
	}
	a.fallsSilent()
	s.must(first.Restart())
	if after := a.settles("a:1 b:1 c:1"); s.moved(before, after) != 3 {
		t.Errorf("%+v became %+v", before, after)
	}
}
