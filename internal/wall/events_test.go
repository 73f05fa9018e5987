package wall

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

// nextEvent returns the fields of the next server-sent event that has data.
func nextEvent(t *testing.T, lines *bufio.Scanner) map[string]string {
	t.Helper()
	fields := map[string]string{}
	for lines.Scan() {
		if name, value, ok := strings.Cut(lines.Text(), ": "); ok {
			fields[name] = value
		} else if fields["data"] != "" {
			return fields
		}
	}
	t.Fatal("the stream has ended: ", lines.Err())
	return nil
}

func TestEventsAreRecentThenNewAndResume(t *testing.T) {
	r := newRig(t, nil)
	for i := range recent + 5 {
		r.Publish(Event{Kind: "added", Source: fmt.Sprint(i)})
	}
	lines := bufio.NewScanner(r.get(t, "/api/events").Body)
	var id string
	for i := 5; i < recent+5; i++ {
		event := nextEvent(t, lines)
		if id = event["id"]; !strings.Contains(event["data"], fmt.Sprintf(`"kind":"added","source":"%d"`, i)) {
			t.Fatalf("event %d is %v", i, event)
		}
	}
	message := "two\n\ndata: lines" + strings.Repeat("é", longestMessage)
	r.Publish(Event{Kind: "down", Source: "door", Message: message})
	for _, lines := range []*bufio.Scanner{lines, bufio.NewScanner(r.get(t, "/api/events", "Last-Event-ID", id).Body)} {
		var got Event
		must(t, json.Unmarshal([]byte(nextEvent(t, lines)["data"]), &got))
		if got.Message != message[:longestMessage]+"…" || time.Since(got.Time) > time.Minute {
			t.Errorf("got %+v", got)
		}
	}
	r.Close()
	for lines.Scan() {
	}
	must(t, lines.Err())
	if status := r.get(t, "/api/events").StatusCode; status != http.StatusServiceUnavailable {
		t.Errorf("a closed wall answered %d", status)
	}
}

func TestResultsOfOneSource(t *testing.T) {
	r := newRig(t, &finder{}, "a", "b")
	r.Publish(Event{Kind: "up", Source: "a"})
	lines := bufio.NewScanner(r.get(t, "/api/events?results=1&source=b").Body)
	for range 5 {
		event := nextEvent(t, lines)
		var s shown
		must(t, json.Unmarshal([]byte(event["data"]), &s))
		want := fmt.Sprintf(`{"source":"b","frame":%d,"pts":%g,"time":"","width":800,"height":200,"objects":[{"label":"square","class":0,"score":1,"box":[%g,50,100,100],"embedding":[1,2]}]}`,
			s.Frame, float64(s.Frame)/50, squareIn(s.Frame).Left)
		if event["event"] != "result" || regexp.MustCompile(`20[-:.T\d]{21}Z`).ReplaceAllString(event["data"], "") != want {
			t.Fatalf("got %v, want %s", event, want)
		}
	}
}

func TestLostResultsAreCounted(t *testing.T) {
	var s results
	l := &listener{ready: make(chan struct{}, 1)}
	defer s.listen(l)()
	for range 10 {
		s.tell("a", func() any { return strings.Repeat("x", mostBacklog/4) })
	}
	if text := string(s.take(l)); strings.Count(text, "event: result\n") != 4 || !strings.HasSuffix(text, "event: dropped\ndata: {\"results\":6}\n\n") {
		t.Errorf("%d bytes end in %q", len(text), text[len(text)-50:])
	}
}

func TestAStalledListenerIsDroppedAndSlowsNoOne(t *testing.T) {
	r := newRig(t, &finder{}, "a")
	r.patience = 300 * time.Millisecond
	r.get(t, "/api/events?results=1") // and never read
	eventually(t, "the listener is dropped", func() bool {
		r.results.tell("bulk", func() any { return strings.Repeat("x", mostBacklog/4) })
		r.results.mu.Lock()
		defer r.results.mu.Unlock()
		return len(r.results.listeners) == 0
	})
	if pictures, _ := r.poll(t, "source=a", ""); len(pictures) != 1 || r.Rate("a") < 5 {
		t.Errorf("another viewer got %d pictures, and the rate is %g", len(pictures), r.Rate("a"))
	}
}

func TestViewersAreLimited(t *testing.T) {
	r := newRig(t, nil)
	first := r.get(t, "/api/events")
	for range MaxViewers - 1 {
		r.get(t, "/api/events")
	}
	if response := r.get(t, "/api/events"); response.StatusCode != http.StatusTooManyRequests || !strings.Contains(text(t, response), "too many viewers") {
		t.Fatalf("one viewer too many got %s", response.Status)
	}
	first.Body.Close()
	eventually(t, "the seat is free", func() bool { return r.get(t, "/api/events").StatusCode == http.StatusOK })
}
