// Package cuda binds NVIDIA's driver API and its run-time compiler, NVRTC. Both are loaded on first use.
package cuda

// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"
)

// Error is a result of the driver.
type Error uint32

// ErrOutOfMemory is in the error of an allocation for which the driver has no room.
const ErrOutOfMemory Error = C.CUDA_ERROR_OUT_OF_MEMORY

func (e Error) Error() string {
	var name *C.char
	if C.fl_cuGetErrorName(C.CUresult(e), &name) != 0 {
		return fmt.Sprintf("CUDA error %d", uint32(e))
	}
	return C.GoString(name)
}

func check(function string, result C.CUresult) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", function, Error(result))
}

// Drivers are compared by version, which is 1000 times the major number and 10 times the minor.
const oldestDriver = 12000

var driver struct {
	sync.Mutex
	version int
}

// load returns the driver's version. Only success is remembered.
func load() (int, error) {
	driver.Lock()
	defer driver.Unlock()
	if driver.version != 0 {
		return driver.version, nil
	}
	var why [512]C.char
	if C.fl_load_driver(&why[0], C.size_t(len(why))) != 0 {
		return 0, fmt.Errorf("NVIDIA's driver is missing or too old: %s", C.GoString(&why[0]))
	}
	var version C.int
	if err := errors.Join(check("cuInit", C.fl_cuInit(0)), check("cuDriverGetVersion", C.fl_cuDriverGetVersion(&version))); err != nil {
		return 0, fmt.Errorf("NVIDIA's driver does not start: %w", err)
	}
	if version < oldestDriver {
		return 0, fmt.Errorf("NVIDIA's driver is for CUDA %d.%d: install release 525 or later", version/1000, version%1000/10)
	}
	driver.version = int(version)
	return driver.version, nil
}

// GPU describes a device.
type GPU struct {
	Ordinal int
	Model   string
	Memory  int64
	Target

	handle C.CUdevice
}

// GPUs lists the devices without making a context on any.
func GPUs() ([]GPU, error) {
	version, err := load()
	if err != nil {
		return nil, err
	}
	var count C.int
	if err := check("cuDeviceGetCount", C.fl_cuDeviceGetCount(&count)); err != nil {
		return nil, err
	}
	gpus := make([]GPU, count)
	for i := range gpus {
		var (
			handle       C.CUdevice
			name         [256]C.char
			memory       C.size_t
			major, minor C.int
		)
		if err := errors.Join(
			check("cuDeviceGet", C.fl_cuDeviceGet(&handle, C.int(i))),
			check("cuDeviceGetName", C.fl_cuDeviceGetName(&name[0], C.int(len(name)-1), handle)),
			check("cuDeviceTotalMem", C.fl_cuDeviceTotalMem(&memory, handle)),
			check("cuDeviceGetAttribute", C.fl_cuDeviceGetAttribute(&major, C.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle)),
			check("cuDeviceGetAttribute", C.fl_cuDeviceGetAttribute(&minor, C.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle)),
		); err != nil {
			return nil, fmt.Errorf("asking about GPU %d: %w", i, err)
		}
		gpus[i] = GPU{i, C.GoString(&name[0]), int64(memory), Target{int(major*10 + minor), version / 1000}, handle}
	}
	return gpus, nil
}

// Context is a hold on a GPU's primary context, which FFmpeg and ONNX Runtime use too. Any goroutine may call it.
type Context struct {
	handle C.CUcontext
	gpu    C.CUdevice
}

// Retain starts the GPU's primary context, or shares it.
func (g GPU) Retain() (Context, error) {
	// With this flag waiting sleeps, and FFmpeg refuses a primary context that lacks it. We can do without.
	C.fl_cuDevicePrimaryCtxSetFlags(g.handle, C.CU_CTX_SCHED_BLOCKING_SYNC)
	var handle C.CUcontext
	err := check("cuDevicePrimaryCtxRetain", C.fl_cuDevicePrimaryCtxRetain(&handle, g.handle))
	return Context{handle, g.handle}, err
}

// Handle is the CUcontext.
func (c Context) Handle() uintptr { return uintptr(unsafe.Pointer(c.handle)) }

// Release gives up the hold. The last one takes all the context's memory with it.
func (c Context) Release() error {
	return check("cuDevicePrimaryCtxRelease", C.fl_cuDevicePrimaryCtxRelease(c.gpu))
}
