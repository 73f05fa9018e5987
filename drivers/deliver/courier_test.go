package deliver_test

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/internal/state/disktest"
)

func openStore(t *testing.T, dir string) *state.Store {
	store, err := state.Open(dir, slog.New(slog.NewTextHandler(t.Output(), nil)))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func TestAFullOutboxKeepsWhatItHasAndStarvesNoOther(t *testing.T) {
	t.Parallel()
	box, away, there := openStore(t, t.TempDir()).Outbox(), newHook(t, 503), newHook(t, 200)
	r := setup{unit: "webhook", box: box, with: with{"url": away.URL, "limit": 20}}.start(t)
	r.send(0, 50)
	r.reaches("events_refused_total", 30)
	r.says("the queue is full")
	setup{unit: "webhook", node: "other", box: box, with: with{"url": there.URL}}.start(t).send(0, 50)
	gets(t, &there.got, numbers(0, 50))
	must(t, r.finish())

	r = setup{unit: "webhook", box: box, with: with{"url": away.URL, "limit": 5}}.start(t)
	r.reaches("events_waiting", 20)
	away.status.Store(200)
	r.reaches("events_waiting", 0)
	r.send(50, 52)
	gets(t, &away.got, append(numbers(0, 20), numbers(50, 52)...))
}

func TestTwoWorkersShareAnOutboxInOrder(t *testing.T) {
	t.Parallel()
	h := newHook(t, 503)
	worker := setup{unit: "webhook", box: openStore(t, t.TempDir()).Outbox(), with: with{"url": h.URL}}
	first, second := worker.start(t), worker.start(t)
	first.send(0, 30)
	first.reaches("events_waiting", 30)
	must(t, first.finish())
	worker.start(t)
	second.send(30, 60)
	h.status.Store(200)
	gets(t, &h.got, numbers(0, 60))
	second.reaches("events_waiting", 0)
}

func TestAFullDiskIsCountedAndLosesNothing(t *testing.T) {
	disktest.Run(t, func(dir string) {
		store, h := openStore(t, dir+"/state"), newHook(t, 503)
		worker := setup{unit: "webhook", box: store.Outbox(), with: with{"url": h.URL}}
		r := worker.start(t)
		stored := func(want int) func() bool {
			return func() bool { n, err := store.Outbox().Queue("out").Len(t.Context()); return n == want && err == nil }
		}
		r.send(0, 40)
		eventually(t, "the outbox to fill", stored(40))
		free := disktest.Fill(t)
		r.send(40, 80)
		r.says("the disk is full")
		h.status.Store(200)
		eventually(t, "delivery on a full disk", func() bool { return slices.Contains(idsIn(h.got.String()), "79") })
		if r.metric("outbox_errors_total") < 40 {
			t.Error("the failures were not counted")
		}
		free()
		eventually(t, "the outbox to empty", stored(0))
		h.status.Store(503)
		r.send(80, 90)
		eventually(t, "the outbox to work again", stored(10))
		r.says("stores events again")
		must(t, r.finish())
		h.status.Store(200)
		worker.start(t).reaches("events_delivered_total", 10)
		got := idsIn(h.got.String())
		for _, id := range numbers(0, 90) {
			if !slices.Contains(got, id) {
				t.Fatalf("event %s is missing from %v", id, got)
			}
		}
	})
}

func TestAWorkerOfAFleetDeliversWhatALostOneHeld(t *testing.T) {
	t.Parallel()
	cluster, h := natstest.Start(t, 3, ""), newHook(t, 503)
	join := func() (*state.Store, *running) {
		store, err := state.Connect(natsconn.Config{URL: cluster.URL}, slog.New(slog.DiscardHandler))
		must(t, err)
		t.Cleanup(func() { _ = store.Close() })
		return store, setup{unit: "webhook", box: store.Outbox(), with: with{"url": h.URL}}.start(t)
	}
	store, lost := join()
	lost.send(0, 20)
	lost.says("503")
	eventually(t, "the outbox to fill", func() bool { n, _ := store.Outbox().Queue("out").Len(t.Context()); return n == 20 })
	must(t, store.Close()) // it cannot hand back the event that it holds
	lost.graph.Cancel()
	_, other := join()
	other.send(20, 30)
	h.status.Store(200)
	gets(t, &h.got, numbers(0, 30))
}
