package cpu_test

import (
	"testing"
	"unsafe"

	"github.com/frameloom/frameloom/device/cpu"
)

func TestBlocksStartOnACacheLine(t *testing.T) {
	host := cpu.New()
	for _, size := range []int{1, 65, 1000, 100_000} {
		block, err := host.Alloc(size)
		if err != nil || block.Device != host || uintptr(unsafe.Pointer(&block.Bytes[0]))%64 != 0 {
			t.Errorf("%d bytes: at %p, %v", size, block.Bytes, err)
		}
	}
}
