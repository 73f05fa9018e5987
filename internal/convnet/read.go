package convnet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

const mostNodes, mostSide, mostChannels = 4000, 8192, 8192

// reader makes layers of a graph, from its output backwards.
type reader struct {
	*Net
	model *onnx.Model
	// made has nil for a value that is being read.
	made map[string]features
}

// unfit ends the reading. It is the only panic that is recovered.
type unfit struct{ error }

func need(holds bool, node *onnx.Node) {
	if !holds {
		panic(unfit{fmt.Errorf("the native engine cannot run its %s that gives %q", node.Op, node.Outputs[0])})
	}
}

func (n *Net) read(model *onnx.Model) (err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case unfit:
			err = failure.error
		default:
			panic(failure)
		}
	}()
	in := model.Inputs[0]
	if len(model.Inputs) != 1 || len(model.Outputs) != 1 || len(model.Nodes) > mostNodes || in.Element != media.Float32 ||
		len(in.Shape) != 4 || in.Shape[0] > 1 || slices.Min(in.Shape[1:]) < 1 || slices.Max(in.Shape[1:]) > mostSide {
		return errors.New("the native engine needs one float32 picture of a known size in, and one tensor out")
	}
	n.input = &layer{op: opInput, grid: grid{in.Shape[3], in.Shape[2]}, channels: in.Shape[1]}
	r := reader{n, model, map[string]features{in.Name: n.input.makePlanes(n.Kernels)}}

	turn := r.node(model.Outputs[0].Name)
	need(turn.Op == "Transpose" && slices.Equal(turn.Ints("perm"), []int{0, 2, 1}), turn)
	join := r.node(turn.Inputs[0])
	need(join.Op == "Concat" && (join.Int("axis", 0) == 2 || join.Int("axis", 0) == -1), join)
	for _, name := range join.Inputs {
		n.levels = append(n.levels, r.level(r.node(name)))
		need(n.levels[0].columns() == n.levels[len(n.levels)-1].columns(), join)
	}
	return nil
}

// node returns the one that gives a value, which has an input at least.
func (r reader) node(name string) *onnx.Node {
	node := r.model.Giver(name)
	if node != nil && node.Op == "Identity" && len(node.Inputs) == 1 {
		node = r.model.Giver(node.Inputs[0])
	}
	if node == nil {
		panic(unfit{fmt.Errorf("the native engine cannot use its constant or input %q there", name)})
	}
	need(len(node.Inputs) > 0 && len(node.Outputs) == 1, node)
	return node
}

func (r reader) level(flatten *onnx.Node) *level {
	need(flatten.Op == "Reshape" && len(flatten.Inputs) == 2, flatten)
	join := r.node(flatten.Inputs[0])
	need(join.Op == "Concat" && join.Int("axis", 0) == 1 && len(join.Inputs) == 3, join)
	l := &level{}
	for i, name := range join.Inputs {
		node, h := r.node(name), &l.heads[i]
		if h.sigmoid = node.Op == "Sigmoid"; h.sigmoid {
			node = r.node(node.Inputs[0])
		}
		h.layer = r.convolution(node)
		h.wide = true
		l.grid = h.makePlanes(r.Kernels).grid()
		need(!h.depthwise && l.grid == l.heads[0].grid, node)
	}
	need(l.heads[0].channels == 4 && l.heads[1].channels == 1 && l.heads[1].sigmoid, join)
	to := r.model.Integers(flatten.Inputs[1])
	need(len(to) == 3 && to[0] <= 1 && (to[1] == 0 || int(to[1]) == l.columns()) && (to[2] == -1 || int(to[2]) == l.width*l.height), flatten)
	return l
}

func (r reader) features(name string) features {
	f, seen := r.made[name]
	if f != nil {
		return f
	}
	node := r.node(name)
	need(!seen, node)
	r.made[name] = nil
	switch node.Op {
	case "Concat":
		for _, part := range node.Inputs {
			planes := r.planes(part, node)
			f = append(f, planes...)
			need(node.Int("axis", 0) == 1 && planes.grid() == f.grid() && len(f) <= mostChannels, node)
		}
	case "Add":
		f = r.residual(node)
	case "MaxPool":
		f = r.pool(node).makePlanes(r.Kernels)
	case "Resize":
		f = r.double(node).makePlanes(r.Kernels)
	default:
		f = r.activated(node).makePlanes(r.Kernels)
	}
	r.made[name] = f
	return f
}

// planes is features for a node that cannot read the input's own layout.
func (r reader) planes(name string, user *onnx.Node) features {
	f := r.features(name)
	need(f[0].step == pixelSize, user)
	return f
}

// activated reads a convolution, and the SiLU after it if there is one.
func (r reader) activated(node *onnx.Node) *layer {
	if node.Op != "Mul" {
		return r.convolution(node)
	}
	need(len(node.Inputs) == 2, node)
	sum, gate := r.node(node.Inputs[0]), r.node(node.Inputs[1])
	if sum.Op == "Sigmoid" {
		sum, gate = gate, sum
	}
	need(gate.Op == "Sigmoid" && gate.Inputs[0] == sum.Outputs[0], node)
	l := r.convolution(sum)
	l.silu = true
	return l
}

// residual makes the addition a part of the convolution that comes later.
func (r reader) residual(node *onnx.Node) features {
	need(len(node.Inputs) == 2, node)
	last, other := r.node(node.Inputs[0]), r.node(node.Inputs[1])
	if slices.Index(r.model.Nodes, last) < slices.Index(r.model.Nodes, other) {
		last, other = other, last
	}
	l := r.activated(last)
	l.add = r.planes(other.Outputs[0], node)
	alike := func(a, b *plane) bool { return a.grid == b.grid && a.channels == b.channels }
	need(!l.depthwise && slices.EqualFunc(l.makePlanes(r.Kernels), l.add, alike), node)
	return l.out
}

// window reads a square window that is padded to keep the size, less its stride.
func (r reader) window(l *layer, node *onnx.Node) {
	all := func(name string, value, otherwise int) bool {
		values := node.Ints(name)
		return len(values) == 0 && value == otherwise || len(values) > 0 && slices.Min(values) == value && slices.Max(values) == value
	}
	l.stride = node.Int("strides", 1)
	need(l.side%2 == 1 && (l.stride == 1 || l.stride == 2) && all("strides", l.stride, 1) && all("kernel_shape", l.side, l.side) &&
		all("pads", l.side/2, 0) && all("dilations", 1, 1) && (node.Text("auto_pad") == "" || node.Text("auto_pad") == "NOTSET"), node)
	from := l.in.grid()
	l.grid = grid{(from.width + l.stride - 1) / l.stride, (from.height + l.stride - 1) / l.stride}
}

func (r reader) convolution(node *onnx.Node) *layer {
	need(node.Op == "Conv" && len(node.Inputs) >= 2, node)
	l := &layer{op: opConvolve, in: r.features(node.Inputs[0])}
	var shape media.Shape
	l.weights, shape = r.model.Floats(node.Inputs[1])
	need(len(shape) == 4 && shape[2] == shape[3] && shape[2] <= 3 && shape[0] <= mostChannels, node)
	l.channels, l.side, l.biases = shape[0], shape[2], make([]float32, shape[0])
	if len(node.Inputs) > 2 && node.Inputs[2] != "" {
		l.biases, _ = r.model.Floats(node.Inputs[2])
	}
	groups := node.Int("group", 1)
	l.depthwise = groups > 1
	need(len(l.biases) == l.channels && shape[1]*groups == l.in.channels() &&
		(groups == 1 || groups == l.channels && shape[1] == 1 && l.in[0].step == pixelSize), node)
	r.window(l, node)
	return l
}

func (r reader) pool(node *onnx.Node) *layer {
	l := &layer{op: opPool, in: r.planes(node.Inputs[0], node), side: node.Int("kernel_shape", 0)}
	l.channels = l.in.channels()
	r.window(l, node)
	need(l.stride == 1, node)
	return l
}

func (r reader) double(node *onnx.Node) *layer {
	need(len(node.Inputs) == 3, node)
	in := r.planes(node.Inputs[0], node)
	scales, _ := r.model.Floats(node.Inputs[2])
	l := &layer{op: opDouble, in: in, channels: in.channels(), grid: grid{2 * in.grid().width, 2 * in.grid().height}}
	need(slices.Equal(scales, []float32{1, 1, 2, 2}) && max(l.width, l.height) <= mostSide && node.Text("mode") == "nearest" &&
		node.Text("coordinate_transformation_mode") == "asymmetric" && node.Text("nearest_mode") == "floor", node)
	return l
}
