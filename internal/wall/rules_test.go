package wall

import (
	"bufio"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

// judge sees a crossing in every frame, and numbers them from 1.
type judge struct {
	Objects flowunit.In[*media.Objects]
	Events  flowunit.Out[*media.Events]
	count   int64
}

func (u *judge) Process(item flowunit.Item) error {
	u.count++
	u.Events.Put(item, &media.Events{
		List:  []media.Event{{ID: fmt.Sprint("e-", u.count), Kind: "cross", Rule: "door", Source: item.Source().Name}},
		Rules: []media.Rule{{Name: "door", Kind: "line", Corners: [][2]float32{{0, 0.5}, {1, 0.5}}, Counts: map[string]int64{"in": u.count}}},
	})
	return nil
}

// photographer is slower than the camera, and names a snapshot in each event.
type photographer struct {
	Frames flowunit.In[*media.Frame]
	In     flowunit.In[*media.Events]
	Out    flowunit.Out[*media.Events] `live:"drop"`
}

func (u *photographer) Process(item flowunit.Item) error {
	time.Sleep(40 * time.Millisecond)
	events := u.In.Get(item).Clone()
	events.List[0].Snapshot = "a.jpg"
	u.Out.Put(item, events)
	return nil
}

func TestEveryEventIsPublishedFromTheLastPlaceThatHasThemAll(t *testing.T) {
	for overflow, rest := range map[string]string{"wait": `,"snapshot":"a.jpg"`, "drop_oldest": ""} {
		t.Run(overflow, func(t *testing.T) {
			r := newRigOf(t, func(g *graphs.Graph) {
				g.AddValue("find", flowunit.Spec{Name: "finder"}, &finder{})
				g.AddValue("judge", flowunit.Spec{Name: "judge"}, &judge{})
				g.AddValue("photo", flowunit.Spec{Name: "photographer"}, &photographer{})
				g.Connect("camera -> find -> judge")
				g.Connect("camera -> photo -> out")
				if overflow == "wait" {
					g.Connect("judge -> photo")
				} else {
					g.ConnectDropping("judge -> photo", 1)
				}
			}, "a")
			lines := bufio.NewScanner(r.get(t, "/api/events").Body)
			for i := 1; i <= 20; i++ {
				want := fmt.Sprintf(`"kind":"cross","source":"a","event":{"source":"a","id":"e-%d","kind":"cross","rule":"door","frame":0,"pts":0%s}}`, i, rest)
				if got := nextEvent(t, lines)["data"]; !strings.HasSuffix(got, want) {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
			eventually(t, "a picture has the line and its count", func() bool {
				pictures, _ := r.poll(t, "source=a", "")
				rules := pictures[0].rules
				return len(rules) == 1 && rules[0].Name == "door" && rules[0].Corners[1] == [2]float32{1, 0.5} && rules[0].Counts["in"] >= 20
			})
		})
	}
}

func TestABusyRuleLeavesTheServicesEventsAndRepeatsAreIgnored(t *testing.T) {
	w := New()
	w.Publish(Event{Kind: "down"})
	for i := range 2 * (recentOfRules + 1) {
		w.Publish(Event{Kind: "cross", Line: fmt.Appendf(nil, `{"id":"e-%d"}`, i/2)})
	}
	records, _ := w.journal.since(0)
	if _, known := w.journal.find("e-0"); known || len(records) != recentOfRules+1 || records[0].Kind != "down" || records[1].kept.ID != "e-1" {
		t.Errorf("%d events are kept, which start with %+v", len(records), records[:2])
	}
}

func TestAnEventSurvivesJSON(t *testing.T) {
	sent := Event{Time: time.Unix(5, 6).UTC(), Kind: "cross", Source: "a", Message: "b", Worker: "c", Line: []byte(`{"id":"d"}`)}
	text, err := json.Marshal(sent)
	must(t, err)
	var got Event
	if must(t, json.Unmarshal(text, &got)); !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v", got)
	}
}
