package processtest

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

// freeze pauses its worker with an event in hand, once, if the worker's folder has a file of that name.
type freeze struct {
	In  flowunit.In[*media.Events]  `port:"events"`
	Out flowunit.Out[*media.Events] `port:"events"`
}

func (u *freeze) Process(item flowunit.Item) error {
	events := u.In.Get(item)
	if u.Out.Put(item, events); len(events.List) > 0 && os.Remove("freeze") == nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGSTOP) // to this thread, or it might run on a little
	}
	return nil
}

const freezingGraph = `params: {source: {}}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find: {unit: detect}
  track: {unit: track}
  rules: {unit: rules, with: {zones: "all = 0,0 1,0 1,1 0,1 dwell=1s"}}
  freeze: {unit: freeze}
  out: {unit: jsonl, with: {path: "-"}}
edges: [camera -> decode -> find -> track -> rules -> freeze -> out]
`

func TestAPausedWorkersLateEventHasAStaleLease(t *testing.T) {
	s := newSite(t, 1, "")
	home := t.TempDir()
	a := s.launch(home, fixture.Write(t, home+"/graph.yaml", freezingGraph), "--name", "a", "--capacity", "1").serving()
	b := s.start("b", "--capacity", "8") // so it gets the camera
	a.until(func() string {
		workers := a.ask("GET /api/workers", "")
		return unless(strings.Count(workers, `"state":"ready"`) == 2, "got %s", workers)
	})
	fixture.Write(t, b.dir+"/freeze", "")
	a.add("", "door", "")
	current := a.settles("a:1")["door"].Lease
	if early := b.results.String(); early != "" {
		t.Fatalf("the paused worker has written %s", early)
	}

	b.signal(syscall.SIGCONT)
	late, fresh := b.firstLease(), a.firstLease()
	if late == 0 || late >= current || fresh != current {
		t.Errorf("the late event has the lease %d, and the new holder's %d, under %d", late, fresh, current)
	}
}

// firstLease waits for the worker to write an event.
func (w *worker) firstLease() uint64 {
	w.Helper()
	var event struct{ Lease uint64 }
	w.until(func() string {
		return unless(json.NewDecoder(strings.NewReader(w.results.String())).Decode(&event) == nil, "there is no event")
	})
	return event.Lease
}
