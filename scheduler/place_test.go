package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
)

// gpu is a device that a driver finds.
type gpu struct {
	fakeDevice
	name string
}

func (g *gpu) Name() string      { return g.name }
func (g *gpu) Kind() device.Kind { return device.KindOf(g.name) }

func foundGPU(name string, emulated bool) device.Found {
	return device.Found{Name: name, Memory: 1 << 20, Emulated: emulated, Open: func(settings device.Settings) (device.Device, error) {
		g := &gpu{name: name}
		g.MaxBlock, g.MaxIdle, g.Budget = 64, 1024, settings.Budget
		g.New = func(size int) (device.Memory, error) { return device.Memory{Device: g, Size: size}, nil }
		return g, nil
	}}
}

func init() {
	for kind, found := range map[device.Kind][]device.Found{
		"one": {foundGPU("one:0", false)}, "two": {foundGPU("two:0", false), foundGPU("two:1", false)},
		"soft": {foundGPU("soft:0", true)}, "shut": {{Name: "shut:0", Open: func(device.Settings) (device.Device, error) { return nil, errBad }}}, "npu": {{Name: "npu:a"}, {Name: "npu:b"}},
	} {
		device.Register(device.Driver{Kind: kind, Find: func() ([]device.Found, error) { return found, nil }})
	}
	device.Register(device.Driver{Kind: "absent", Find: func() ([]device.Found, error) { return nil, errors.New("its library is missing") }})
}

func anywhere(kind flowunit.Kind, gains ...device.Kind) flowunit.Spec {
	return flowunit.Spec{Kind: kind, Devices: []device.Kind{device.CPU, "one", "two", "soft", "npu", "absent", "shut"}, Gains: gains}
}

func placement(graph *scheduler.Graph) string {
	var places []string
	for _, node := range graph.Stats().Nodes {
		places = append(places, node.Device)
	}
	return strings.Join(places, " > ")
}

// picky cannot run on two:0.
type picky struct {
	unit
	In  in
	Out out
}

func (*picky) CheckDevice(name string) error {
	if name == "two:0" {
		return errBad
	}
	return nil
}

func TestPlacement(t *testing.T) {
	for _, test := range []struct {
		source, first string // their devices
		gains         []device.Kind
		want          string
	}{
		{want: "cpu > cpu > cpu > cpu"},
		{gains: []device.Kind{"absent", "soft"}, want: "cpu > cpu > cpu > cpu"},
		{gains: []device.Kind{"absent", "shut", "one"}, want: "one:0 > one:0 > one:0 > cpu"},
		{source: "cpu", gains: []device.Kind{"one"}, want: "cpu > cpu > one:0 > cpu"},
		{first: "cpu", gains: []device.Kind{"one"}, want: "cpu > cpu > one:0 > cpu"},
		{source: "one:0", want: "one:0 > one:0 > one:0 > cpu"},
		{source: "two:1", gains: []device.Kind{"one", "two"}, want: "two:1 > two:1 > two:1 > cpu"},
		{source: "cpu", gains: []device.Kind{"two"}, want: "cpu > cpu > two:1 > cpu"},
		{gains: []device.Kind{"npu"}, want: "cpu > cpu > npu:a > cpu"},
		{source: "cpu", first: "absent,one:7,shut,soft", want: "cpu > soft:0 > soft:0 > cpu"},
		{first: "absent,auto", want: "cpu > cpu > cpu > cpu"},
		{first: "npu:b", want: "cpu > npu:b > cpu > cpu"},
		{first: "absent:0", want: `there is no device "absent:0": its library is missing (node first)`},
		{first: "shut:0", want: "cannot open shut:0: bad"},
		{first: "two:2", want: `did you mean "two:0"`},
	} {
		inRig(t, 1, func(r *rig) {
			src := &struct {
				unit
				Out out
			}{}
			src.outs, src.streams = []*out{&src.Out}, []string{"a"}
			r.add("src", anywhere(flowunit.Source), src, &src.unit, counter(3)).graph.Set("device", test.source)
			r.pipe("first", anywhere(flowunit.Map), relay).graph.Set("device", test.first)
			model := &picky{}
			model.ins, model.outs = []*in{&model.In}, []*out{&model.Out}
			r.add("model", anywhere(flowunit.Map, test.gains...), model, &model.unit, relay)
			r.sink("out", mapKind, collect)
			graph, err := r.tryStart(r.plan("src -> first -> model -> out"))
			if err != nil {
				r.wantError(err, test.want)
				return
			}
			r.finish(graph)
			equal(r, fmt.Sprintf("%+v", test), placement(graph), test.want)
			r.want("out/a", 0, 1, 2)
		})
	}
}

func TestDevicesOfAKindShareTheStreams(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 6, "a", "b", "c", "d")
		spec := anywhere(flowunit.Map, "two")
		spec.Batch, spec.BatchWait = 4, time.Second
		r.batcher("p", spec, func(c call) error {
			equal(r, "its input's device", c.in().Device(), c.Device())
			r.note(c.stream() + " " + c.Device().Name())
			return relay(c)
		}).before = func(items []flowunit.Item) {
			equal(r, "a batch on several devices", slices.ContainsFunc(items, func(i flowunit.Item) bool { return i.Device() != items[0].Device() }), false)
		}
		r.pipe("q", anywhere(flowunit.Map), relay)
		r.run("src -> p -> q")
		equal(r, "places", fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(r.log)))), "[a two:0 b two:1 c two:0 d two:1]")
		equal(r, "bytes copied", r.metric("device_copy_bytes_total"), 4*6*8)
	})
}

func TestCrowdedDeviceMakesProducersWait(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		gate := make(chan struct{})
		r.options.DeviceMemory = 20 * 64
		r.source("src", 100, "a", "b")
		r.pipe("up", anywhere(flowunit.Map, "one"), relay)
		r.sink("out", waiting, gated(gate, collect))
		r.limited(100, "up -> out")
		graph := r.start("src -> up")
		time.Sleep(time.Minute)
		synctest.Wait()
		equal(r, "read so far", len(r.got["src/a"])+len(r.got["src/b"]) < 20, true)
		close(gate)
		r.finish(graph)
		r.want("out/a", upTo(100)...)
		r.want("out/b", upTo(100)...)
	})
}

func TestOnlyMoreMemoryWouldHelp(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.options.DeviceMemory = 20 * 64
		r.source("src", 25, "a")
		r.pipe("up", anywhere(flowunit.Map, "one"), func(c call) error { c.outs[0].Forward(c.Item, *c.ins[0]); return nil })
		r.pipe("hoard", anywhere(flowunit.Stream), nil).start = holding(25, func(c call) error { c.Skip(); return collect(c) })
		err := r.start("src -> up -> hoard").Wait()
		r.wantError(err, "node up", "budget of 1280", "4 more errors")
		equal(r, "full", errors.Is(err, device.ErrFull), true)
		r.want("hoard/a", upTo(20)...)
	})
}

type failedEvent struct{}

func (failedEvent) Wait(context.Context) error { return errBad }

func TestFailedKernelFailsItsItem(t *testing.T) {
	for _, kind := range []flowunit.Spec{mapKind, freeKind} {
		inRig(t, 1, func(r *rig) {
			r.source("src", 3, "a")
			r.pipe("p", kind, when(func(c call) error { c.outs[0].PutWhen(c.Item, r.box(c.Device(), 1), failedEvent{}); return nil }, relay, 1))
			r.sink("out", mapKind, collect)
			r.wantError(r.start("src -> p -> out").Wait(), "bad (node p)")
			r.want("out/a", 0, 2)
		})
	}
}

func TestMemoryHeldElsewhereStopsNoGraphBesideABusyOne(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		fake := r.fakeDevice()
		fake.Budget = 10 * 64
		for range 6 {
			held := r.box(fake, 0)
			defer held.Release()
		}
		r.source("busy", endless, "a")
		r.sink("drain", waiting, slowly(time.Millisecond, skip))
		r.start("busy -> drain")
		began := time.Now()
		r.source("src", 50, "a")
		r.sink("out", onFake, collect)
		r.run("src -> out")
		r.want("out/a", upTo(50)...)
		equal(r, "it waited only once", time.Since(began) < time.Second, true)
	})
}
