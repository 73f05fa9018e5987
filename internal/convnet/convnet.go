// Package convnet runs YOLOX's family of networks on x86 in Go assembly.
//
// It is faster than a general runtime because it does less: a convolution, its SiLU and its residual are one pass,
// joining channels moves nothing, and the layers that only give boxes and classes run only near cells that hold an object.
//
// A feature map is a list of planes, each with as many channels as fill 32 bytes a pixel. A plane has a border of zeros,
// whose one column serves both sides, so that a convolution is a single run over all its rows.
package convnet

import (
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// Version changes whenever results may, so that models earn the shortcut again.
const Version = "1"

// Net is a network made ready for one size of input. It is safe for concurrent use.
type Net struct {
	*Kernels
	input *layer
	// layers always run. levels then have those that run where needed.
	layers []*layer
	levels []*level
	size   int

	mu   sync.Mutex
	idle []*arena
}

// New prepares a model for the shape that it declares. Its error names the first thing that this package cannot run.
func New(model *onnx.Model, kernels *Kernels) (*Net, error) {
	n := &Net{Kernels: kernels}
	if err := n.read(model); err != nil {
		return nil, err
	}
	if err := n.place(); err != nil {
		return nil, err
	}
	return n, nil
}

// Shape is that of the output: 1, a row for each cell, and the columns box, objectness and classes.
func (n *Net) Shape() media.Shape {
	rows := 0
	for _, l := range n.levels {
		rows += l.width * l.height
	}
	return media.Shape{1, rows, n.levels[0].columns()}
}

// Run fills the output's rows whose objectness is at least least. Of the others it sets only the objectness, to 0.
func (n *Net) Run(output, input []float32, least float32) error {
	if len(input) != n.input.channels*n.input.width*n.input.height || len(output) != n.Shape().Count() {
		return fmt.Errorf("%d values in and %d out do not fit the network", len(input), len(output))
	}
	a := n.take()
	defer n.give(a)
	a.load(n.input, input)
	for _, l := range n.layers {
		a.run(l, nil)
	}
	for _, l := range n.levels {
		size := l.width * l.height * l.columns()
		a.finish(l, output[:size], least)
		output = output[size:]
	}
	return nil
}

func (n *Net) take() *arena {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := len(n.idle) - 1; last >= 0 {
		a := n.idle[last]
		n.idle = n.idle[:last]
		return a
	}
	return &arena{Kernels: n.Kernels, bytes: aligned[byte](n.size)}
}

func (n *Net) give(a *arena) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.idle = append(n.idle, a)
}

const cacheLine = 64

// aligned returns values that begin at a cache line.
func aligned[T byte | uint32](n int) []T {
	values := make([]T, n+cacheLine)
	skip := -uintptr(unsafe.Pointer(&values[0])) % cacheLine / unsafe.Sizeof(values[0])
	return values[skip:][:n]
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
