// Package cpu is the host as a device.
package cpu

import (
	"unsafe"

	"github.com/frameloom/frameloom/device"
)

// Vector code, ours and the libraries', is fastest on whole cache lines.
const alignment = 64

type host struct{ device.Pool }

// New returns the host with a pool of its own.
func New() device.Device {
	h := &host{}
	h.MaxBlock, h.MaxIdle = 1<<31-1, 256<<20
	h.New = func(size int) (device.Memory, error) {
		raw := make([]byte, size+alignment)
		skip := int(-uintptr(unsafe.Pointer(&raw[0])) % alignment)
		return device.Memory{Device: h, Size: size, Bytes: raw[skip : skip+size]}, nil
	}
	return h
}

func (*host) Name() string      { return string(device.CPU) }
func (*host) Kind() device.Kind { return device.CPU }

func (*host) Copy(dst, src device.Memory) (device.Event, error) {
	copy(dst.Bytes, src.Bytes)
	return nil, nil
}
