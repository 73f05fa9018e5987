package convnet

import (
	"image"
	"math"
	"slices"
	"unsafe"
)

// arena is the memory of one call.
type arena struct {
	*Kernels
	bytes []byte

	job   job
	cells []image.Point
	tiles []bool
	row   []pixel
}

func (a *arena) floats(at, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&a.bytes[at:][:n*wordSize][0])), n)
}

// pixels returns a plane's, and the border below them.
func (a *arena) pixels(p *plane) []pixel {
	n := p.span() + p.pitch()
	return unsafe.Slice((*pixel)(a.bytes[p.at:][:n*pixelSize]), n)
}

func (a *arena) load(l *layer, values []float32) {
	size := l.width * l.height
	for _, p := range l.out {
		first, last := values, values[(p.channels-1)*size:] // a lone channel comes twice, and has no weight the second time
		for y := range l.height {
			a.pack(&a.floats(p.at+y*p.pitch()*wordSize, l.width)[0], &first[y*l.width], &last[y*l.width], l.width)
		}
		values = values[p.channels*size:]
	}
}

// run makes a layer's output: all of it, or what some cells need.
func (a *arena) run(l *layer, cells []image.Point) {
	for i := range l.jobs {
		a.convolveAll(l, &l.jobs[i], cells)
	}
	for i, p := range l.out {
		if l.wide {
			return
		}
		pixels := a.pixels(p)
		switch l.op {
		case opPool:
			a.pool(l, pixels, a.pixels(l.in[i]))
		case opDouble:
			double(l, pixels, a.pixels(l.in[i]))
		}
		// Tiles have run over the border, this layer's or an earlier one's.
		for at := p.width; at < p.span(); at += p.pitch() {
			pixels[at] = pixel{}
		}
		clear(pixels[p.span():][:min(p.pitch(), 2*a.half)])
	}
}

func (a *arena) convolveAll(l *layer, j *job, cells []image.Point) {
	tile := j.dstStep / l.out[0].step
	run := func(src, dst, pixels int) {
		a.job = *j
		a.job.src, a.job.tiles = src*l.in[0].step, (pixels+tile-1)/tile
		for half := range 2 {
			a.job.dst[half] += dst * l.out[0].step
			a.job.add[half] += dst * pixelSize
		}
		a.convolve(&a.bytes[0], &a.job)
	}
	switch {
	case l.stride == 2:
		for y := range l.height {
			run(2*y*l.in[0].pitch(), y*l.pitch(), l.width)
		}
	case cells == nil:
		run(0, 0, l.span()-1)
	default:
		for tiles, first := a.tilesNear(l, cells, tile), 0; first < len(tiles); {
			count := slices.Index(tiles[first:], !tiles[first])
			if count < 0 {
				count = len(tiles) - first
			}
			if tiles[first] {
				run(first*tile, first*tile, count*tile)
			}
			first += count
		}
	}
}

// tilesNear marks the tiles of that many pixels that lie within a layer's reach of the cells.
func (a *arena) tilesNear(l *layer, cells []image.Point, tile int) []bool {
	a.tiles = append(a.tiles[:0], make([]bool, (l.span()+tile-1)/tile)...)
	for _, cell := range cells {
		left, right := max(cell.X-l.reach, 0), min(cell.X+l.reach, l.width-1)
		for y := max(cell.Y-l.reach, 0); y <= min(cell.Y+l.reach, l.height-1); y++ {
			for i := (y*l.pitch() + left) / tile; i*tile <= y*l.pitch()+right; i++ {
				a.tiles[i] = true
			}
		}
	}
	return a.tiles
}

func (a *arena) pool(l *layer, dst, src []pixel) {
	a.row = slices.Grow(a.row[:0], l.width)[:l.width]
	reach, pitch := l.side/2, l.pitch()
	for y := range l.height {
		top, bottom := max(y-reach, 0), min(y+reach+1, l.height)
		for x := range l.width {
			a.greatest(&a.row[x], &src[top*pitch+x], pitch*pixelSize, bottom-top)
		}
		for x := range l.width {
			left, right := max(x-reach, 0), min(x+reach+1, l.width)
			a.greatest(&dst[y*pitch+x], &a.row[left], pixelSize, right-left)
		}
	}
}

func double(l *layer, dst, src []pixel) {
	for y := 0; y < l.height; y += 2 {
		row := dst[y*l.pitch():][:l.width]
		for x, value := range src[y/2*l.in[0].pitch():][:l.width/2] {
			row[2*x], row[2*x+1] = value, value
		}
		copy(dst[(y+1)*l.pitch():], row)
	}
}

// finish finds a level's cells with objects, and works their rows out.
func (a *arena) finish(l *level, rows []float32, least float32) {
	columns, gate := l.columns(), l.heads[1].out[0]
	logits, bar := a.floats(gate.at, l.span()*a.lanes), float32(-math.Log(1/float64(least)-1))
	a.cells = a.cells[:0]
	for y := range l.height {
		for x := range l.width {
			rows[(y*l.width+x)*columns+4] = 0
			if logits[(y*l.pitch()+x)*a.lanes] >= bar {
				a.cells = append(a.cells, image.Pt(x, y))
			}
		}
	}
	if len(a.cells) == 0 {
		return
	}
	for _, layer := range l.lazy {
		a.run(layer, a.cells)
	}
	for _, cell := range a.cells {
		row := rows[(cell.Y*l.width+cell.X)*columns:]
		for _, h := range l.heads {
			for _, p := range h.out {
				for i, value := range a.floats(p.at+(cell.Y*l.pitch()+cell.X)*p.step, p.channels) {
					if row[i] = value; h.sigmoid {
						row[i] = float32(sigmoid(float64(value)))
					}
				}
				row = row[p.channels:]
			}
		}
	}
}
