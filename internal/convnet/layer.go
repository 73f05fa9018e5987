package convnet

// grid is the size of a feature map.
type grid struct{ width, height int }

// pitch is the pixels from one row to the next, and span those from the first to the end of the last row.
func (g grid) pitch() int { return g.width + 1 }
func (g grid) span() int  { return g.pitch() * g.height }

// plane is some channels of a feature map.
type plane struct {
	grid
	maker    *layer
	channels int
	// step is the bytes of a pixel: a word in the input, twice the usual in a wide plane of bf16 kernels.
	step int
	// at is the place of its first pixel in the arena.
	at int
}

// features is a feature map.
type features []*plane

func (f features) grid() grid { return f[0].grid }

func (f features) channels() (n int) {
	for _, p := range f {
		n += p.channels
	}
	return n
}

type operation int

const (
	opInput operation = iota
	opConvolve
	opPool
	opDouble
)

// layer makes one feature map.
type layer struct {
	op operation
	grid
	channels int
	// add, if any, is added to the result.
	in, add, out features
	// side is that of the window.
	side, stride int

	weights, biases       []float32
	depthwise, silu, wide bool
	jobs                  []job

	// reach is how far from a cell with an object the result is needed, for a layer that runs only there.
	reach int
}

// makePlanes gives a layer its output: its own channels in full planes, or else as its input has them.
func (l *layer) makePlanes(k *Kernels) features {
	lanes, step := k.lanes, pixelSize
	if l.op == opInput {
		lanes, step = k.perWord(), wordSize
	} else if l.wide {
		step = k.lanes * wordSize
	}
	for done := 0; done < l.channels; {
		channels := min(lanes, l.channels-done)
		if l.op != opInput && (l.op != opConvolve || l.depthwise) {
			channels = l.in[len(l.out)].channels
		}
		l.out, done = append(l.out, &plane{grid: l.grid, maker: l, channels: channels, step: step}), done+channels
	}
	return l.out
}

// head is some columns of the output.
type head struct {
	*layer
	sigmoid bool
}

// level is the rows of the output that one grid gives.
type level struct {
	grid
	// heads are the box, the objectness and the classes.
	heads [3]head
	// lazy are the layers that the objectness does not need.
	lazy []*layer
}

func (l *level) columns() int { return 5 + l.heads[2].channels }
