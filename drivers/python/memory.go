package python

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

const (
	// memorySize is address space: only pages that are written take memory.
	memorySize = 64 << 30
	// resultsSize, at the start, is where Python puts the arrays that it returns.
	resultsSize = 4 << 30
)

// memory is shared with one process. A block that Python has been lent is not used again while it has a view of it.
// It is the host with another Alloc, so that a conversion can put its picture here.
type memory struct {
	device.Device
	bytes []byte
	top   int
	// blocks are those in use, by offset, and spare the rest, by size: a power of two.
	blocks map[int]block
	spare  map[int][]int
}

type block struct {
	size int
	lent bool
}

// array is a NumPy array's place in the memory.
type array struct {
	At      int           `json:"at"`
	Shape   media.Shape   `json:"shape"`
	Type    media.Element `json:"type"`
	Strides []int         `json:"strides,omitempty"`
}

// newMemory also returns the file to give to the process. That has no name, so nothing can be left behind.
func newMemory(host device.Device) (*memory, *os.File, error) {
	descriptor, err := unix.MemfdCreate("frameloom-python", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("making shared memory: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), "shared memory")
	if err := file.Truncate(memorySize); err != nil {
		return nil, file, err
	}
	bytes, err := unix.Mmap(descriptor, 0, memorySize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_NORESERVE)
	if err != nil {
		return nil, file, fmt.Errorf("reserving %d GiB of address space: %w", memorySize>>30, err)
	}
	m := &memory{Device: host, bytes: bytes, top: resultsSize, blocks: map[int]block{}, spare: map[int][]int{}}
	return m, file, unix.Madvise(bytes, unix.MADV_DONTDUMP) // a core dump would fill it all
}

func (m *memory) close() {
	if m != nil && m.bytes != nil {
		_ = unix.Munmap(m.bytes) // it fails only for what is not mapped
		m.bytes = nil
	}
}

func (m *memory) Alloc(size int) (device.Memory, error) {
	room, at := max(4096, 1<<bits.Len(uint(size))), m.top
	if spare := m.spare[room]; len(spare) > 0 {
		at, m.spare[room] = spare[len(spare)-1], spare[:len(spare)-1]
	} else if room > memorySize-at {
		return device.Memory{}, fmt.Errorf("the arrays that the Python code keeps fill the limit of %d GiB", memorySize>>30)
	} else {
		m.top += room
	}
	m.blocks[at] = block{size: room}
	return device.Borrow(m, m.bytes[at:at+size], func() {
		if !m.blocks[at].lent {
			m.free(at)
		}
	}), nil
}

// lend marks the block that begins with some bytes as Python's, until that has it freed, and returns its offset.
func (m *memory) lend(bytes []byte) int {
	at := int(uintptr(unsafe.Pointer(unsafe.SliceData(bytes))) - uintptr(unsafe.Pointer(&m.bytes[0])))
	m.blocks[at] = block{m.blocks[at].size, true}
	return at
}

// lendCopy lends a copy of some bytes.
func (m *memory) lendCopy(bytes []byte) (int, error) {
	block, err := m.Alloc(len(bytes))
	if err != nil {
		return 0, err
	}
	copy(block.Bytes, bytes)
	return m.lend(block.Bytes), nil
}

func (m *memory) free(at int) {
	if b, ok := m.blocks[at]; ok {
		delete(m.blocks, at)
		m.spare[b.size] = append(m.spare[b.size], at)
	}
}

// read returns the bytes of an array that Python has returned, which are valid until the next request is made.
func (m *memory) read(a array) ([]byte, error) {
	size := a.Shape.Count() * a.Type.Size()
	if a.At < 0 || size < 0 || size > len(m.bytes)-a.At {
		return nil, errors.New("an array lies outside the shared memory")
	}
	return m.bytes[a.At : a.At+size], nil
}
