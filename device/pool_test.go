package device_test

import (
	"math"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
)

func countingPool() (pool *device.Pool, blocks *int) {
	blocks = new(int)
	return &device.Pool{
		MaxBlock: 4096, MaxIdle: 2048, Free: func(device.Memory) { *blocks-- },
		New: func(size int) (device.Memory, error) {
			*blocks++
			return device.Memory{Size: size, Bytes: make([]byte, size)}, nil
		},
	}, blocks
}

func TestPool(t *testing.T) {
	for name, test := range map[string]struct {
		sizes  []int // each is released before the next
		blocks int
	}{
		"similar sizes share a block":   {[]int{1000, 1024, 990}, 1},
		"others do not":                 {[]int{0, 1000}, 2},
		"idle blocks are bounded":       {[]int{512, 1024, 2048}, 1},
		"a block too large is not kept": {[]int{4096}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			pool, blocks := countingPool()
			for _, size := range test.sizes {
				block, err := pool.Alloc(size)
				if err != nil || block.Size != size || len(block.Bytes) != size || pool.InUse() < int64(size) {
					t.Fatalf("%d bytes: got %d, %v", size, len(block.Bytes), err)
				}
				block.Release()
				block.Release()
			}
			if *blocks != test.blocks || pool.InUse() != 0 {
				t.Errorf("%d blocks exist, want %d; %d bytes are in use", *blocks, test.blocks, pool.InUse())
			}
		})
	}
}

func TestPoolRefusesAbsurdSizes(t *testing.T) {
	pool, _ := countingPool()
	for _, size := range []int{-1, 4097, math.MaxInt} {
		if _, err := pool.Alloc(size); err == nil {
			t.Errorf("%d bytes were allocated", size)
		}
	}
}

func TestBorrowedMemoryIsGivenBackOnceAndCopiesAreWritable(t *testing.T) {
	host, returns := cpu.New(), 0
	block := device.Borrow(host, []byte("abc"), func() { returns++ })
	clone, _, err := block.CopyTo(host)
	block.Release()
	block.Release()
	if err != nil || returns != 1 || clone.Borrowed || string(clone.Bytes) != "abc" {
		t.Errorf("%d returns, %+v, %v", returns, clone, err)
	}
}
