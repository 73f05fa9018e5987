package gate

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

const (
	// side is that of a cell, in pixels. Two of its rows are read.
	side = 8
	// level is what one level of 255, all over a cell, adds to its sum.
	level = 2 * side
)

// sample is the brightness of a stored picture, as a sum for each cell. The last cell
// of a row or a column lies against the edge, and so may overlap the one before.
type sample struct {
	across int
	cells  []uint16
}

// rowsOf returns the two rows that are read for a row of cells.
func rowsOf(y, height int) (int, int) {
	top := max(0, min(y*side, height-side))
	return min(top+side/4, height-1), min(top+side*3/4, height-1)
}

// planesOf returns those whose mean is the brightness. Their number is a power of 2.
func planesOf(format media.Format) []int {
	if format.Matrix == media.RGB {
		return []int{0, 1, 1, 2}
	}
	return []int{0}
}

func (s *sample) take(host device.Device, frame *media.Frame) error {
	s.across = (frame.Width + side - 1) / side
	down := (frame.Height + side - 1) / side
	s.cells = slices.Grow(s.cells[:0], s.across*down)[:s.across*down]
	if frame.Planes[0].Bytes == nil {
		return s.fetch(host, frame, down)
	}
	clear(s.cells)
	planes := planesOf(frame.Format)
	for y := range down {
		cells := s.cells[y*s.across:][:s.across]
		upper, lower := rowsOf(y, frame.Height)
		for _, plane := range planes {
			addRows(cells, frame.Row(plane, upper), frame.Row(plane, lower), frame.Format)
		}
		for i := 0; len(planes) > 1 && i < len(cells); i++ {
			cells[i] /= uint16(len(planes))
		}
	}
	return nil
}

// addRows adds two rows to their cells, as 8-bit levels.
func addRows(cells []uint16, upper, lower []byte, format media.Format) {
	size, extra := format.SampleSize(), uint(format.Depth-8)
	if len(upper) < side*size { // so narrow a picture is padded with black
		upper, lower = append(make([]byte, side*size-len(upper)), upper...), append(make([]byte, side*size-len(lower)), lower...)
	}
	// A word is four lanes of 16 bits, which a multiplication adds up in the highest.
	const low, lanes = 0x00ff00ff00ff00ff, 0x0001000100010001
	word, last := binary.LittleEndian.Uint64, len(upper)-side*size
	if size == 1 {
		for i := range cells {
			at := min(i*side, last)
			a, b := word(upper[at:at+8]), word(lower[at:at+8])
			cells[i] += uint16((a&low + a>>8&low + b&low + b>>8&low) * lanes >> 48)
		}
		return
	}
	for i := range cells {
		at := min(i*side*2, last)
		a, b := upper[at:at+16], lower[at:at+16]
		cells[i] += uint16((word(a)>>extra&low + word(a[8:])>>extra&low + word(b)>>extra&low + word(b[8:])>>extra&low) * lanes >> 48)
	}
}

var sumKernel = &device.Kernel{Name: "sum_cells", Source: fmt.Sprintf("#define SIDE %d\n", side) + `
KERNEL void sum_cells(BLOCKS(planes), GLOBAL int *layout, int count, int width, int height, int extra, int across, int down, GLOBAL ushort *cells) {
    if (INDEX_X >= across || INDEX_Y >= down || INDEX_Z > 0) return;
    int left = max(0, min(INDEX_X * SIDE, width - SIDE)), top = max(0, min(INDEX_Y * SIDE, height - SIDE)), sum = 0;
    for (int i = 0; i < count; i++) {
        for (int y = top + SIDE / 4; y < top + SIDE; y += SIDE / 2) {
            GLOBAL uchar *row = BLOCK(planes, i) + layout[2 * i] + min(y, height - 1) * layout[2 * i + 1];
            for (int x = left; x < min(left + SIDE, width); x++) sum += extra ? (row[2 * x] | row[2 * x + 1] << 8) >> extra & 255 : row[x];
        }
    }
    cells[INDEX_Y * across + INDEX_X] = sum / count;
}`}

// fetch takes the sample on the frame's device, and downloads that alone.
func (s *sample) fetch(host device.Device, frame *media.Frame, down int) error {
	dev := frame.Device()
	launcher, ok := dev.(device.Launcher)
	if !ok {
		return fmt.Errorf("cannot look for motion on %s, which runs no kernels", dev.Name())
	}
	sums, err := dev.Alloc(2 * len(s.cells))
	if err != nil {
		return err
	}
	defer sums.Release()
	var blocks []device.Memory
	var layout []byte
	for _, i := range planesOf(frame.Format) {
		plane := frame.Planes[i]
		blocks = append(blocks, plane.Memory)
		layout = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(layout, uint32(plane.Offset)), uint32(plane.Stride))
	}
	args := []any{blocks, layout}
	for _, n := range []int{len(blocks), frame.Width, frame.Height, frame.Format.Depth - 8, s.across, down} {
		args = append(args, int32(n))
	}
	if err := await(launcher.Launch(sumKernel, [3]int{s.across, down, 1}, append(args, sums)...)); err != nil {
		return err
	}
	fetched, copied, err := sums.CopyTo(host)
	defer fetched.Release()
	if err = await(copied, err); err == nil {
		_, err = binary.Decode(fetched.Bytes, binary.LittleEndian, s.cells)
	}
	return err
}

func await(event device.Event, err error) error {
	if err != nil || event == nil {
		return err
	}
	return event.Wait(context.Background())
}
