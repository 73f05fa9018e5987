package opencl

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/opencl"
)

// blocksFor is the length of BLOCKS, given the bytes that a kernel's parameters may take. OpenCL 1.2 cannot
// keep a pointer in a buffer, so each block is a parameter; room is left for 32 others.
func blocksFor(bytes int64) int { return int(min(max(bytes/8-32, 64), 128)) }

func (p *processor) MaxBlocks() int { return p.maxBlocks }

// dialect defines the words of [device.Kernel]. BLOCK is a switch, since an array of the parameters would be copied for every thread.
func dialect(blocks int) string {
	each := func(format, between string) string {
		parts := make([]string, blocks)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, between)
	}
	return `#define KERNEL __kernel
#define FUNCTION static inline
#define GLOBAL __global
#define INDEX_X ((int)get_global_id(0))
#define INDEX_Y ((int)get_global_id(1))
#define INDEX_Z ((int)get_global_id(2))
#define STORE_HALF(block, i, v) vstore_half_rte((float)(v), (i), (__global half *)(block))
#define BLOCKS(name) ` + each("__global uchar *name##_%d", ", ") + `
#define BLOCK(name, i) frameloom_block((i), ` + each("name##_%d", ", ") + `)
__global uchar *frameloom_block(int i, BLOCKS(b)) { switch (i) { ` + each("case %[1]d: return b_%[1]d;", " ") + ` } return b_0; }
#line 1
`
}

func (p *processor) compiled(kernel *device.Kernel) (*opencl.Kernel, error) {
	build, ok := p.kernels.Load(kernel)
	if !ok {
		build, _ = p.kernels.LoadOrStore(kernel, sync.OnceValues(func() (*opencl.Kernel, error) {
			return p.queue.Build(kernel.Name, dialect(p.maxBlocks)+kernel.Source)
		}))
	}
	return build.(func() (*opencl.Kernel, error))()
}

func (p *processor) Launch(kernel *device.Kernel, size [3]int, args ...any) (device.Event, error) {
	compiled, err := p.compiled(kernel)
	if err != nil {
		return nil, p.blame(err)
	}
	bound, err := p.bind(args, compiled.Parameters)
	least := slices.Min(size[:])
	if err == nil && (least < 0 || slices.Max(size[:]) > 1<<30) {
		err = fmt.Errorf("its size is %v, but a side is from 0 to %d", size, 1<<30)
	}
	if err != nil {
		return nil, p.blame(fmt.Errorf("cannot run the kernel %s: %w", kernel.Name, err))
	}
	if least == 0 {
		return nil, nil
	}
	// A group is wide, so that neighbouring threads touch neighbouring bytes.
	threads := max(1, min(128, compiled.MaxGroup))
	group := [3]int{threads, 1, 1}
	if size[1] > 1 && threads >= 32 {
		group = [3]int{32, threads / 32, 1}
	}
	return p.started(p.queue.Launch(compiled, size, group, bound))
}

// bind turns arguments into the library's. All parameters must get one, or they would keep those of the last launch.
func (p *processor) bind(args []any, parameters int) ([]any, error) {
	bound := make([]any, len(args))
	for i, arg := range args {
		var err error
		switch arg := arg.(type) {
		case int32:
			bound[i] = uint32(arg)
		case float32:
			bound[i] = math.Float32bits(arg)
		case uint32, []byte:
			bound[i] = arg
		case device.Memory:
			if bound[i], err = p.buffers([]device.Memory{arg}, 1); arg.Offset != 0 {
				err = errors.New("a block with an offset must be in a list")
			}
		case []device.Memory:
			bound[i], err = p.buffers(arg, p.maxBlocks)
			parameters -= p.maxBlocks - 1
		default:
			err = fmt.Errorf("it is of type %T, not device.Memory, []device.Memory, []byte, int32, uint32 or float32", arg)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	if len(args) != parameters {
		return nil, fmt.Errorf("its parameters do not match the %d arguments", len(args))
	}
	return bound, nil
}

func (p *processor) buffers(blocks []device.Memory, room int) ([]*opencl.Buffer, error) {
	if len(blocks) > room {
		return nil, fmt.Errorf("there are %d blocks, but the limit is %d", len(blocks), room)
	}
	buffers := make([]*opencl.Buffer, room)
	for i, block := range blocks {
		if buffers[i] = p.buffer(block); buffers[i] == nil {
			return nil, errors.New("a block is not on this device, or has been released")
		}
	}
	return buffers, nil
}
