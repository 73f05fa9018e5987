package cuda

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/cuda"
)

const (
	maxBlocks    = 1024
	groupThreads = 256
	// maxGroups is CUDA's limit along Y and Z.
	maxGroups = 65535
	// tableAlignment suits any type that a kernel may read from a []byte.
	tableAlignment = 16
)

// MaxBlocks implements [device.Launcher].
func (*Device) MaxBlocks() int { return maxBlocks }

// Launch implements [device.Launcher]. A kernel that strays outside its blocks breaks
// the GPU's context: all later work there fails, until the process starts again.
func (d *Device) Launch(kernel *device.Kernel, size [3]int, args ...any) (device.Event, error) {
	return d.start("launching kernel "+kernel.Name, func() (*operation, error) {
		function, err := d.function(kernel)
		if err != nil {
			return nil, err
		}
		a, err := d.pack(args, function.Parameters)
		if err != nil {
			return nil, err
		}
		grid, group, err := shape(size, min(groupThreads, function.MaxThreads))
		if err != nil || grid[0] == 0 || grid[1] == 0 || grid[2] == 0 {
			return nil, err
		}
		if a.inTable != nil {
			table, err := d.tables.Alloc(len(a.table))
			if err != nil {
				return nil, err
			}
			defer table.Release() // its next user is on the same stream, and so comes later
			b := d.own(table)
			if _, err := d.upload(&d.work, b, 0, a.table); err != nil {
				return nil, err
			}
			a.blocks = append(a.blocks, b)
			for _, i := range a.inTable {
				a.values[i] += uint64(b.address)
			}
		}
		return d.submit(&d.work, a.blocks, func() error { return d.work.stream.Launch(function, grid, group, a.values) }, nil)
	})
}

// shape covers a size with groups: a warp along a row if there are rows to stack, and else one long row.
func shape(size [3]int, threads int) (grid, group [3]uint32, err error) {
	if min(size[0], size[1], size[2]) < 0 || max(size[0], size[1], size[2]) > math.MaxInt32-groupThreads {
		return grid, group, fmt.Errorf("%v is not a size that can be launched", size)
	}
	rows := max(1, min(threads/32, 1<<bits.Len(uint(max(size[1], 1)-1))))
	for i, side := range [3]int{threads / rows, rows, 1} {
		groups := (size[i] + side - 1) / side
		if i > 0 && groups > maxGroups {
			return grid, group, fmt.Errorf("the size %v is past the limit of %d along %c", size, maxGroups*side, "XYZ"[i])
		}
		grid[i], group[i] = uint32(groups), uint32(side)
	}
	return grid, group, nil
}

// arguments are those of a launch. Bytes and lists of blocks travel together, in a table.
type arguments struct {
	values []uint64
	blocks []*block
	table  []byte
	// inTable lists the values that count from the start of the table.
	inTable []int
}

func (d *Device) pack(args []any, parameters []int) (*arguments, error) {
	if len(args) != len(parameters) {
		return nil, fmt.Errorf("it takes %d arguments, not %d", len(parameters), len(args))
	}
	a := &arguments{values: make([]uint64, len(args))}
	for i, arg := range args {
		size, err := a.set(d, i, arg)
		if err == nil && size != parameters[i] {
			err = fmt.Errorf("a %T does not suit a parameter of %d bytes", arg, parameters[i])
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return a, nil
}

// set returns the size of the parameter that an argument is for.
func (a *arguments) set(d *Device, i int, arg any) (size int, err error) {
	switch arg := arg.(type) {
	case int32:
		a.values[i] = uint64(uint32(arg))
		return 4, nil
	case uint32:
		a.values[i] = uint64(arg)
		return 4, nil
	case float32:
		a.values[i] = uint64(math.Float32bits(arg))
		return 4, nil
	case device.Memory:
		if arg.Offset != 0 {
			return 0, errors.New("a block with an Offset must be passed in a []Memory")
		}
		a.values[i], err = a.address(d, arg)
	case []byte:
		a.startEntry(i)
		a.table = append(a.table, arg...)
	case []device.Memory:
		if len(arg) > maxBlocks {
			return 0, fmt.Errorf("%d blocks are past the limit of %d", len(arg), maxBlocks)
		}
		a.startEntry(i)
		for _, m := range arg {
			address, err := a.address(d, m)
			if err != nil {
				return 0, err
			}
			a.table = binary.LittleEndian.AppendUint64(a.table, address)
		}
	default:
		err = fmt.Errorf("a kernel cannot take a %T", arg)
	}
	return 8, err
}

func (a *arguments) startEntry(i int) {
	a.table = append(a.table, make([]byte, -len(a.table)&(tableAlignment-1))...)
	a.values[i], a.inTable = uint64(len(a.table)), append(a.inTable, i)
}

func (a *arguments) address(d *Device, m device.Memory) (uint64, error) {
	b := d.own(m)
	if b == nil || m.Bytes != nil {
		return 0, errors.New("the block is not on this device")
	}
	a.blocks = append(a.blocks, b)
	return uint64(b.address), nil
}

// loaded is a kernel on this device, or why it is not.
type loaded struct {
	mu       sync.Mutex
	program  *cuda.Program
	err      error
	function *cuda.Function
}

// function compiles a kernel once. Loading is tried again, since it may have failed for want of room.
func (d *Device) function(kernel *device.Kernel) (_ *cuda.Function, err error) {
	entry, known := d.kernels.Load(kernel)
	if !known {
		entry, _ = d.kernels.LoadOrStore(kernel, &loaded{})
	}
	k := entry.(*loaded)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.program == nil && k.err == nil {
		k.program, k.err = d.gpu.Compile(kernel.Name, kernel.Source)
	}
	if err = k.err; err == nil && k.function == nil {
		k.function, err = d.context.Load(k.program)
	}
	return k.function, err
}

func (d *Device) unloadKernels() (err error) {
	for _, entry := range d.kernels.Range {
		if function := entry.(*loaded).function; function != nil {
			err = errors.Join(err, function.Unload())
		}
	}
	return err
}
