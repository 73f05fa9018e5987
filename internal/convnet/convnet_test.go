package convnet_test

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/convnet"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/ort"
	"github.com/frameloom/frameloom/media"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var flavours = []struct {
	name      string
	kernels   *convnet.Kernels
	tolerance float64
}{{"f32", convnet.F32, 0.002}, {"bf16", convnet.BF16, 0.05}}

type features struct {
	name     string
	channels int
}

// maker builds networks with random weights.
type maker struct {
	onnxtest.Builder
	*rand.Rand
}

func (m *maker) noise(n int, scale float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(m.NormFloat64() * scale)
	}
	return values
}

func (m *maker) conv(in features, channels, side, stride, groups int, more ...any) features {
	each := in.channels / groups * side * side
	weights := m.Floats(m.noise(channels*each, 1/math.Sqrt(float64(each))), channels, in.channels/groups, side, side)
	pad := side / 2
	return features{m.Op("Conv", append(more, in.name, weights, m.Floats(m.noise(channels, 0.5), channels),
		onnxtest.Ints("strides", stride, stride), onnxtest.Ints("pads", pad, pad, pad, pad), onnx.EncodeInt("group", groups))...), channels}
}

func (m *maker) silu(in features) features {
	return features{m.Op("Mul", in.name, m.Op("Sigmoid", in.name)), in.channels}
}

func (m *maker) dense(in features, stride int) features {
	return m.silu(m.conv(in, 2+m.IntN(50), 1+2*m.IntN(2), stride, 1))
}

func (m *maker) concat(a, b features) features {
	return features{m.Op("Concat", a.name, b.name, onnx.EncodeInt("axis", 1)), a.channels + b.channels}
}

// block adds some random layers that keep the size.
func (m *maker) block(f features) features {
	for range 1 + m.IntN(3) {
		switch m.IntN(5) {
		case 0:
			f = m.dense(f, 1)
		case 1:
			f = m.silu(m.conv(f, f.channels, 3, 1, f.channels))
		case 2:
			f = m.dense(f, 1)
			f.name = m.Op("Add", f.name, m.silu(m.conv(m.dense(f, 1), f.channels, 3, 1, 1)).name)
		case 3:
			f = m.concat(m.dense(f, 1), f)
		case 4:
			r := 1 + m.IntN(6)
			f.name = m.Op("MaxPool", f.name, onnxtest.Ints("kernel_shape", 2*r+1, 2*r+1), onnxtest.Ints("pads", r, r, r, r))
		}
	}
	return f
}

func (m *maker) halve(f features) features {
	if m.IntN(2) == 0 {
		return m.dense(f, 2)
	}
	return m.silu(m.conv(f, f.channels, 3, 2, f.channels))
}

func text(name, value string) onnx.Message {
	return onnx.Message{}.Text(1, name).Text(4, value).Int(20, 3)
}

func (m *maker) heads(t *testing.T, classes int, from ...[2]features) *onnx.Model {
	levels := []any{onnx.EncodeInt("axis", 2)}
	for _, f := range from {
		level := m.Op("Concat", m.conv(f[0], 4, 1, 1, 1).name, m.Op("Sigmoid", m.conv(f[0], 1, 1, 1, 1).name),
			m.Op("Sigmoid", m.conv(f[1], classes, 1, 1, 1).name), onnx.EncodeInt("axis", 1))
		levels = append(levels, m.Op("Reshape", level, m.Int64s(1, int64(5+classes), -1)))
	}
	m.Output("rows", m.Op("Transpose", m.Op("Concat", levels...), onnxtest.Ints("perm", 0, 2, 1)), media.Float32)
	return must(onnx.Parse(must(os.ReadFile(m.Save(t)))))
}

func (m *maker) network(t *testing.T) *onnx.Model {
	channels := 1 + m.IntN(13)
	input := features{m.Input("picture", media.Float32, 1, channels, 1+m.IntN(40), 1+m.IntN(70)), channels}
	large := m.block(m.dense(input, 1+m.IntN(2)))
	small := m.block(m.halve(large))
	doubled := features{m.Op("Resize", small.name, "", m.Floats([]float32{1, 1, 2, 2}, 4),
		text("mode", "nearest"), text("nearest_mode", "floor"), text("coordinate_transformation_mode", "asymmetric")), small.channels}
	shared := m.block(large)
	return m.heads(t, 1+m.IntN(40), [2]features{large, m.block(shared)}, [2]features{m.block(large), shared},
		[2]features{m.block(small), m.block(m.halve(large))}, [2]features{doubled, m.block(doubled)})
}

func reference(model *onnx.Model, input []float32) []float32 {
	data, inputs, outputs := model.Rewrite(onnx.Edit{})
	session, host := must(ort.NewSession(data, inputs, outputs, ort.Settings{})), cpu.New()
	defer session.Close()
	tensor := must(media.NewTensor(host, media.Float32, inputs[0].Shape))
	defer tensor.Release()
	copy(media.Values[float32](tensor), input)
	output := must(session.Run(host, []media.Tensor{tensor}))[0]
	defer output.Release()
	return slices.Clone(media.Values[float32](output))
}

func TestRandomNetworksAgreeWithONNXRuntime(t *testing.T) {
	for _, flavour := range flavours {
		t.Run(flavour.name, func(t *testing.T) {
			if flavour.kernels == nil {
				t.Skip("this CPU lacks the instructions")
			}
			for seed := range uint64(60) {
				m := &maker{Rand: rand.New(rand.NewPCG(seed, 1))}
				model := m.network(t)
				net := must(convnet.New(model, flavour.kernels))
				columns := net.Shape()[2]
				// Each round meets what the one before left in the arena.
				for _, share := range []float64{0.03, 1, 0.01, 0.2} {
					input := m.noise(model.Inputs[0].Shape.Count(), 1)
					want := reference(model, input)
					var scores []float32
					for row := range slices.Chunk(want, columns) {
						scores = append(scores, row[4])
					}
					slices.Sort(scores)
					least, got := scores[int(float64(len(scores)-1)*(1-share))], make([]float32, len(want))
					if err := net.Run(got, input, least); err != nil {
						t.Fatal(err)
					}
					for i, value := range got {
						row := i / columns * columns
						if got[row+4] == 0 && float64(want[row+4]-least) < flavour.tolerance {
							continue
						}
						if !(math.Abs(float64(value-want[i])) <= flavour.tolerance*max(1, math.Abs(float64(want[i])))) {
							t.Fatalf("seed %d, share %v: row %d, column %d is %v, want %v", seed, share, i/columns, i%columns, value, want[i])
						}
					}
				}
			}
		})
	}
}

func TestSiLUHoldsOverItsWholeRange(t *testing.T) {
	m := &maker{Rand: rand.New(rand.NewPCG(1, 1))}
	input := []float32{-1e30, -1e4, -300, 300, 1e4, 1e30}
	for x := float32(-32); x < 32; x += 0.125 { // all exact in bf16
		input = append(input, x)
	}
	m.Input("x", media.Float32, 1, 1, 1, len(input))
	copies := func(in string, n int) string {
		return m.Op("Conv", in, m.Floats(slices.Repeat([]float32{1}, n), n, 1, 1, 1))
	}
	y := m.silu(features{copies("x", 1), 1}).name
	level := m.Op("Concat", copies(y, 4), m.Op("Sigmoid", copies(y, 1)), copies(y, 1), onnx.EncodeInt("axis", 1))
	rows := m.Op("Concat", m.Op("Reshape", level, m.Int64s(1, 6, -1)), onnx.EncodeInt("axis", 2))
	m.Output("rows", m.Op("Transpose", rows, onnxtest.Ints("perm", 0, 2, 1)), media.Float32)
	model := must(onnx.Parse(must(os.ReadFile(m.Save(t)))))
	for _, flavour := range flavours {
		if flavour.kernels == nil {
			continue
		}
		got := make([]float32, 6*len(input))
		if err := must(convnet.New(model, flavour.kernels)).Run(got, input, 0); err != nil {
			t.Fatal(err)
		}
		for i, x := range input {
			want := float64(x) / (1 + math.Exp(-float64(x)))
			if !(math.Abs(float64(got[6*i])-want) <= flavour.tolerance/8*max(1, want)) {
				t.Errorf("%s: SiLU(%v) = %v, want %v", flavour.name, x, got[6*i], want)
			}
		}
	}
}

func TestWhatItCannotRunIsNamed(t *testing.T) {
	if convnet.F32 == nil {
		t.Skip("this CPU lacks the instructions")
	}
	for op, layer := range map[string]func(m *maker, in features) features{
		"Relu":         func(m *maker, in features) features { return features{m.Op("Relu", in.name), in.channels} },
		"Conv large":   func(m *maker, in features) features { return m.conv(in, 8, 5, 1, 1) },
		"Conv grouped": func(m *maker, in features) features { return m.conv(in, 8, 3, 1, 2) },
		"Conv strided": func(m *maker, in features) features { return m.conv(in, 8, 3, 3, 1) },
		"Conv dilated": func(m *maker, in features) features { return m.conv(in, 8, 3, 1, 1, onnxtest.Ints("dilations", 2, 2)) },
		"Conv narrow":  func(m *maker, in features) features { return m.conv(features{in.name, 7}, 8, 1, 1, 1) },
		"Concat":       func(m *maker, in features) features { return m.concat(in, m.conv(in, 8, 1, 2, 1)) },
		"Add": func(m *maker, in features) features {
			return features{m.Op("Add", in.name, m.conv(in, 1, 1, 1, 1).name), 8}
		},
	} {
		m := &maker{Rand: rand.New(rand.NewPCG(1, 1))}
		f := layer(m, m.conv(features{m.Input("x", media.Float32, 1, 3, 8, 8), 3}, 8, 1, 1, 1))
		if _, err := convnet.New(m.heads(t, 1, [2]features{f, f}), convnet.F32); err == nil || !strings.Contains(err.Error(), strings.Fields(op)[0]) {
			t.Errorf("%s: got %v", op, err)
		}
	}
}

func BenchmarkNano(b *testing.B) {
	model := must(onnx.Parse(must(os.ReadFile(fixture.Data(b, "models/yolox_nano.onnx")))))
	shape := media.Shape{1, 12, 128, 208}
	data, _, _ := model.Rewrite(onnx.Edit{Shape: shape, Fold: true})
	for _, flavour := range flavours {
		if flavour.kernels == nil {
			continue
		}
		b.Run(flavour.name+"/open", func(b *testing.B) {
			for b.Loop() {
				must(convnet.New(must(onnx.Parse(data)), flavour.kernels))
			}
		})
		net := must(convnet.New(must(onnx.Parse(data)), flavour.kernels))
		input, output := slices.Repeat([]float32{114}, shape.Count()), make([]float32, net.Shape().Count())
		b.Run(flavour.name+"/empty scene", func(b *testing.B) {
			for b.Loop() {
				if err := net.Run(output, input, 0.1); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
