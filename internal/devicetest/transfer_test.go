package devicetest_test

import (
	"io"
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// free is a device whose copies cost nothing, so that all the time is the engine's.
type free struct {
	device.Pool
	copies int
}

func (*free) Name() string      { return "free:0" }
func (*free) Kind() device.Kind { return "free" }

func (f *free) Copy(_, _ device.Memory) (device.Event, error) {
	f.copies++
	return nil, nil
}

type producer struct {
	Out  flowunit.Out[*media.Tensors]
	left int
}

func (*producer) List() ([]*stream.Stream, error)                    { return []*stream.Stream{{Name: "tensors"}}, nil }
func (p *producer) Start(*stream.Stream) (flowunit.Processor, error) { return p, nil }

func (p *producer) Process(item flowunit.Item) error {
	if p.left--; p.left < 0 {
		return io.EOF
	}
	made, err := media.NewTensor(item.Device(), media.Uint8, media.Shape{4096})
	if err == nil {
		p.Out.Put(item, &media.Tensors{List: []media.Tensor{made}})
	}
	return err
}

type moved struct{ In flowunit.In[*media.Tensors] }

func (*moved) Process(flowunit.Item) error { return nil }

type unmoved struct {
	In flowunit.In[*media.Tensors] `device:"any"`
}

func (*unmoved) Process(flowunit.Item) error { return nil }

// BenchmarkTransfer times an item over an edge to a node on a device, with a transfer and without. The difference is what the engine adds.
func BenchmarkTransfer(b *testing.B) {
	each := func(consumer any, copies int) float64 {
		dev := new(free)
		dev.MaxBlock, dev.MaxIdle = 1<<20, 1<<20
		dev.New = func(size int) (device.Memory, error) { return device.Memory{Device: dev, Size: size}, nil }
		var g graphs.Graph
		g.AddValue("producer", flowunit.Spec{Kind: flowunit.Source}, &producer{left: b.N})
		g.AddValue("consumer", flowunit.Spec{Devices: []device.Kind{dev.Kind()}}, consumer)
		g.Connect("producer -> consumer")
		plan, err := g.Check(nil)
		if err != nil {
			b.Fatal(err)
		}
		engine := frameloom.NewEngine(frameloom.Options{Devices: []device.Device{dev}, Log: slog.New(slog.DiscardHandler)})
		defer engine.Close()
		start := time.Now()
		run, err := engine.Start(b.Context(), plan, nil)
		if err == nil {
			err = run.Wait()
		}
		if err != nil || dev.copies != copies {
			b.Fatalf("%d copies, want %d: %v", dev.copies, copies, err)
		}
		return float64(time.Since(start)) / float64(b.N)
	}
	with, without := math.Inf(1), math.Inf(1)
	for range 7 { // the best of each, since waking a thread varies by more than the difference
		with, without = min(with, each(&moved{}, b.N)), min(without, each(&unmoved{}, 0))
	}
	b.ReportMetric(with, "ns/op")
	b.ReportMetric(with-without, "added-ns/transfer")
}
