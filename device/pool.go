package device

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
)

// Pool keeps released blocks for the next allocation of about their size.
// Set its fields before the first use.
type Pool struct {
	// New makes a block; Free, which may be nil, destroys one. Calls may overlap.
	New  func(size int) (Memory, error)
	Free func(Memory)
	// MaxBlock is the largest allocation, and MaxIdle the most bytes kept unused.
	MaxBlock, MaxIdle int
	// Budget, unless 0, is the most bytes held, in use or not. An allocation past it fails with [ErrFull].
	Budget int64

	mu        sync.Mutex
	idle      map[int][]Memory
	idleBytes int
	inUse     atomic.Int64
}

// ErrFull is in the error of an allocation that would pass a device's budget.
var ErrFull = errors.New("the device's memory is full")

// Room implements [Budgeted]: new data may fill half of the budget, and the rest is for working on it.
func (p *Pool) Room() int64 {
	if p.Budget == 0 {
		return math.MaxInt64
	}
	return p.Budget/2 - p.InUse()
}

// Drain destroys the blocks that are not in use.
func (p *Pool) Drain() {
	p.mu.Lock()
	idle := p.takeIdle()
	p.mu.Unlock()
	p.free(idle)
}

// Alloc implements the method of [Device].
func (p *Pool) Alloc(size int) (Memory, error) {
	if size < 0 || size > p.MaxBlock {
		return Memory{}, fmt.Errorf("cannot allocate %d bytes: the limit for one block is %d", size, p.MaxBlock)
	}
	block, err := p.take(sizeClass(size))
	if err != nil {
		return Memory{}, err
	}
	block.Size = size
	if block.Bytes != nil {
		block.Bytes = block.Bytes[:size]
	}
	return block, nil
}

// InUse implements the method of [Device].
func (p *Pool) InUse() int64 { return p.inUse.Load() }

// take and put call New and Free outside the mutex, since those may wait for the device.
func (p *Pool) take(class int) (Memory, error) {
	block, stale, err := p.reserve(class)
	if p.free(stale); err != nil || block.release != nil {
		return block, err
	}
	return p.make(class)
}

// reserve counts a block as in use. It returns an idle one if it can, and else those to destroy for room.
func (p *Pool) reserve(class int) (block Memory, stale map[int][]Memory, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	inUse := p.inUse.Load()
	switch idle := p.idle[class]; {
	case len(idle) > 0:
		// The block released last is the likeliest to be in a cache.
		last := len(idle) - 1
		block, idle[last] = idle[last], Memory{}
		p.idle[class] = idle[:last]
		p.idleBytes -= class
	case p.Budget == 0:
	case inUse+int64(class) > p.Budget:
		return block, nil, fmt.Errorf("%w: %d bytes are in use, and %d more would pass its budget of %d (see --device-memory)", ErrFull, inUse, class, p.Budget)
	case inUse+int64(p.idleBytes+class) > p.Budget:
		stale = p.takeIdle()
	}
	p.inUse.Add(int64(class))
	return block, stale, nil
}

func (p *Pool) make(class int) (Memory, error) {
	block, err := p.New(class)
	if err != nil {
		p.inUse.Add(-int64(class))
		return Memory{}, err
	}
	block.release = func() { p.put(block) }
	return block, nil
}

func (p *Pool) put(block Memory) {
	var stale map[int][]Memory
	p.mu.Lock()
	p.inUse.Add(-int64(block.Size))
	if block.Size > p.MaxIdle {
		stale = map[int][]Memory{block.Size: {block}}
	} else {
		if p.idleBytes+block.Size > p.MaxIdle {
			// Start afresh, or sizes that nobody asks for any more would keep the room.
			stale = p.takeIdle()
		}
		if p.idle == nil {
			p.idle = map[int][]Memory{}
		}
		p.idle[block.Size] = append(p.idle[block.Size], block)
		p.idleBytes += block.Size
	}
	p.mu.Unlock()
	p.free(stale)
}

func (p *Pool) takeIdle() map[int][]Memory {
	idle := p.idle
	p.idle, p.idleBytes = nil, 0
	return idle
}

func (p *Pool) free(blocks map[int][]Memory) {
	if p.Free == nil {
		return
	}
	for _, class := range blocks {
		for _, block := range class {
			p.Free(block)
		}
	}
}

// sizeClass rounds up by at most an eighth, so that similar sizes share blocks.
func sizeClass(size int) int {
	step := max(64, 1<<bits.Len(uint(size))>>4)
	return max(1, (size+step-1)/step) * step
}
