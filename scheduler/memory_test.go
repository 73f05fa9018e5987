package scheduler_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

const fakeKind device.Kind = "fake"

// fakeDevice is a second device, whose copies finish when ready is closed.
type fakeDevice struct {
	device.Pool
	ready  gateEvent
	copies atomic.Int32
	broken bool
}

type gateEvent chan struct{}

func (g gateEvent) Wait(ctx context.Context) error {
	select {
	case <-g:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rig) fakeDevice() *fakeDevice {
	d := &fakeDevice{}
	d.MaxBlock, d.MaxIdle = 64, 1024
	d.New = func(size int) (device.Memory, error) { return device.Memory{Device: d, Size: size}, nil }
	r.options.Devices = []device.Device{d}
	return d
}

func (*fakeDevice) Name() string      { return "fake:0" }
func (*fakeDevice) Kind() device.Kind { return fakeKind }

func (d *fakeDevice) Copy(_, _ device.Memory) (device.Event, error) {
	if d.copies.Add(1); d.broken {
		return nil, errBad
	}
	if d.ready == nil {
		return nil, nil
	}
	return d.ready, nil
}

var onFake = flowunit.Spec{Kind: flowunit.Map, Devices: []device.Kind{device.CPU, fakeKind}, Gains: []device.Kind{fakeKind}}

func where(c call) error {
	c.rig.note(c.in().Device().Name())
	return relay(c)
}

func TestPayloadGoesToADeviceOnce(t *testing.T) {
	inRig(t, 3, func(r *rig) {
		fake := r.fakeDevice()
		fake.ready = make(gateEvent)
		r.source("src", 1, "a")
		r.sink("x", onFake, where)
		r.sink("y", onFake, where)
		run := r.start("src -> x", "src -> y")
		synctest.Wait()
		r.wantLog("") // neither runs before the copy is over
		close(fake.ready)
		r.finish(run)
		r.wantLog("fake:0, fake:0")
		equal(r, "copies", fake.copies.Load(), 1)
		equal(r, "bytes", r.metric("device_copy_bytes_total"), 8)
	})
}

func TestPortChoosesItsDevice(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		fake := r.fakeDevice()
		r.source("src", 1, "a")
		r.fork("up", onFake, relay)
		u := &struct {
			unit
			Host in `device:"cpu"`
			Any  in `device:"any"`
		}{}
		r.add("mixed", onFake, u, &u.unit, func(c call) error {
			r.note(u.Host.Get(c.Item).Device().Name() + " " + u.Any.Get(c.Item).Device().Name())
			return nil
		}).graph.Set("device", "cpu")
		r.sink("same", onFake, collect)
		r.run("src -> up.out -> mixed.host", "up.other -> mixed.any", "up.other -> same")
		r.wantLog("cpu fake:0")
		equal(r, "copies", fake.copies.Load(), 2)
	})
}

func TestNamedDevice(t *testing.T) {
	for name, want := range map[string]string{"auto": "fake:0", "fake": "fake:0", "fake:0": "fake:0", "cpu": "cpu", "fake:1": ""} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(r *rig) {
				r.fakeDevice()
				r.source("src", 1, "a")
				r.sink("out", onFake, where).graph.Set("device", name)
				if run, err := r.tryStart(r.plan("src -> out")); err == nil {
					r.finish(run)
				} else {
					r.wantError(err, `no device "fake:1"`, "node out")
				}
				r.wantLog(want)
			})
		})
	}
}

func TestFailedCopyFailsItsItem(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.fakeDevice().broken = true
		r.source("src", 3, "a")
		r.sink("out", onFake, collect)
		r.wantError(r.start("src -> out").Wait(), "copying to fake:0: bad", "2 more")
		r.want("out/a")
	})
}

func TestResultIsNeitherReadNorReleasedBeforeItsEvent(t *testing.T) {
	for _, chain := range []string{"src -> p -> out", "src -> p"} {
		inRig(t, 1, func(r *rig) {
			ready := make(gateEvent)
			var result *box
			r.source("src", 1, "a")
			r.pipe("p", mapKind, func(c call) error {
				result = r.box(c.node.Device, 7)
				c.outs[0].PutWhen(c.Item, result, ready)
				return nil
			})
			if strings.HasSuffix(chain, "out") {
				r.sink("out", mapKind, collect)
			}
			run := r.start(chain)
			synctest.Wait()
			r.want("out/a")
			equal(r, "result", result.value(), 7)
			close(ready)
			r.finish(run)
		})
	}
}

func TestWritableCopiesOnlyWhatIsShared(t *testing.T) {
	for name, test := range map[string]struct {
		spec           flowunit.Spec
		keep, borrowed bool
	}{
		"sole holder":              {spec: mapKind},
		"sole holder after a move": {spec: onFake},
		"shared":                   {spec: mapKind, keep: true},
		"shared after a move":      {spec: onFake, keep: true},
		"a library's":              {spec: mapKind, borrowed: true},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(r *rig) {
				r.fakeDevice()
				r.source("src", 1, "a")
				r.pipe("p", test.spec, func(c call) error {
					before := c.in()
					before.Borrowed = test.borrowed
					if test.keep {
						kept := c.ins[0].Keep(c.Item)
						defer kept.Release()
						defer func() { equal(r, "the other holder's", kept.Get().value(), 0) }()
					}
					own, err := c.ins[0].Writable(c.Item)
					equal(r, "copied", own != before, test.keep || test.borrowed)
					own.n = 7
					c.outs[0].Put(c.Item, own)
					return err
				})
				r.sink("out", mapKind, collect)
				r.run("src -> p -> out")
				r.want("out/a", 7)
			})
		})
	}
}

func TestKeptOutlivesTheCall(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		var first flowunit.Kept[*box]
		r.source("src", 3, "a")
		r.pipe("p", streamKind, nil).start = func(*stream.Stream) (step, step, error) {
			return func(c call) error {
				if c.sum() == 0 {
					first = c.ins[0].Keep(c.Item)
				}
				c.outs[0].Put(c.Item, first.Get())
				return nil
			}, func(call) error { first.Release(); return nil }, nil
		}
		r.sink("out", mapKind, collect)
		r.run("src -> p -> out")
		r.want("out/a", 0, 0, 0)
	})
}

func TestHandleUsedAfterItsReleaseFailsTheStream(t *testing.T) {
	for name, use := range map[string]func(call, flowunit.Kept[*box]){
		"item read":     func(old call, _ flowunit.Kept[*box]) { old.sum() },
		"item skipped":  func(old call, _ flowunit.Kept[*box]) { old.Skip() },
		"kept read":     func(_ call, kept flowunit.Kept[*box]) { kept.Get() },
		"kept released": func(_ call, kept flowunit.Kept[*box]) { kept.Release() },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(r *rig) {
				var old call
				var kept flowunit.Kept[*box]
				r.source("src", 3, "a")
				r.sink("out", mapKind, when(func(c call) error {
					old, kept = c, c.ins[0].Keep(c.Item)
					kept.Release()
					return nil
				}, func(call) error { use(old, kept); return nil }, 0))
				equal(r, "released", errors.Is(r.start("src -> out").Wait(), stream.ErrReleased), true)
			})
		})
	}
}

func TestValueThatIsGivenAgainIsShared(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.fakeDevice()
		r.source("src", 4, "a")
		var previous call
		r.pipe("p", flowunit.Spec{Kind: flowunit.Stream, Devices: onFake.Devices, Gains: onFake.Gains}, nil).start = func(*stream.Stream) (step, step, error) {
			return func(c call) error {
				if c.Hold(); c.sum() > 0 {
					previous.outs[0].Put(previous.Item, c.in()) // another item's input, and a copy at that
					previous.Finish()
				}
				previous = c
				return nil
			}, func(call) error { previous.Skip(); previous.Finish(); return nil }, nil
		}
		r.sink("out", mapKind, collect)
		r.run("src -> p -> out")
		r.want("out/a", 1, 2, 3)
	})
}
