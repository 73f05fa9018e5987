// Package opencl binds the part of OpenCL 1.2 that the device needs. The library is loaded on first use.
package opencl

// #cgo linux LDFLAGS: -ldl
// #include <stdlib.h>
// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

// The loader that comes with our other libraries looks for drivers only under its own prefix. The variable
// is set this early because C's setenv is not safe once other threads may be reading the environment.
func init() {
	const variable, vendors = "OCL_ICD_VENDORS", "/etc/OpenCL/vendors"
	if os.Getenv(variable) == "" && os.Getenv("OPENCL_VENDOR_PATH") == "" {
		if _, err := os.Stat(vendors); err == nil {
			os.Setenv(variable, vendors)
		}
	}
}

var load = sync.OnceValue(func() error {
	library := "libOpenCL.so.1"
	if runtime.GOOS == "darwin" {
		library = "/System/Library/Frameworks/OpenCL.framework/OpenCL"
	}
	name := C.CString(library)
	defer C.free(unsafe.Pointer(name))
	runtime.LockOSThread() // the reason belongs to the thread
	defer runtime.UnlockOSThread()
	if reason := C.fl_load(name); reason != nil {
		return fmt.Errorf("cannot load %s: %s", library, C.GoString(reason))
	}
	return nil
})

func check(doing string, code C.int32_t) error {
	if code == 0 {
		return nil
	}
	if name := C.fl_error_name(code); name != nil {
		return fmt.Errorf("cannot %s: %s", doing, C.GoString(name))
	}
	return fmt.Errorf("cannot %s: OpenCL error %d", doing, code)
}

// Device is one that can compile and run kernels.
type Device struct {
	Name, Platform string
	CPU, GPU       bool
	// Memory is all its bytes, MaxBuffer the most in a buffer, and MaxParameters the most in a kernel's parameters.
	Memory, MaxBuffer, MaxParameters int64

	platform C.fl_platform
	id       C.fl_device
}

// Devices lists those of every platform, or says why there are none.
func Devices() (devices []Device, err error) {
	if err := load(); err != nil {
		return nil, err
	}
	var (
		platforms = make([]C.fl_platform, 32)
		count     C.uint32_t
		names     []string
	)
	if C.flGetPlatformIDs(C.uint32_t(len(platforms)), &platforms[0], &count) != 0 || count == 0 {
		return nil, errors.New("no OpenCL driver is installed, or none can be loaded (see /etc/OpenCL/vendors and OCL_ICD_VENDORS)")
	}
	for _, platform := range platforms[:min(int(count), len(platforms))] {
		name := text(func(size C.size_t, to unsafe.Pointer, needed *C.size_t) C.int32_t {
			return C.flGetPlatformInfo(platform, C.FL_PLATFORM_NAME, size, to, needed)
		})
		names, devices = append(names, name), append(devices, devicesOf(platform, name)...)
	}
	if devices == nil {
		return nil, fmt.Errorf("the OpenCL drivers (%s) find no device that can compile kernels", strings.Join(names, ", "))
	}
	return devices, nil
}

func devicesOf(platform C.fl_platform, name string) (devices []Device) {
	const types = C.FL_DEVICE_TYPE_CPU | C.FL_DEVICE_TYPE_GPU | C.FL_DEVICE_TYPE_ACCELERATOR
	var (
		ids   = make([]C.fl_device, 64)
		count C.uint32_t
	)
	if C.flGetDeviceIDs(platform, types, C.uint32_t(len(ids)), &ids[0], &count) != 0 {
		return nil
	}
	for _, id := range ids[:min(int(count), len(ids))] {
		if fact[C.uint32_t](id, C.FL_DEVICE_AVAILABLE) == 0 || fact[C.uint32_t](id, C.FL_DEVICE_COMPILER_AVAILABLE) == 0 {
			continue
		}
		kind := fact[C.uint64_t](id, C.FL_DEVICE_TYPE)
		devices = append(devices, Device{
			Name: text(func(size C.size_t, to unsafe.Pointer, needed *C.size_t) C.int32_t {
				return C.flGetDeviceInfo(id, C.FL_DEVICE_NAME, size, to, needed)
			}),
			Platform: name, CPU: kind&C.FL_DEVICE_TYPE_CPU != 0, GPU: kind&C.FL_DEVICE_TYPE_GPU != 0,
			Memory: fact[C.uint64_t](id, C.FL_DEVICE_GLOBAL_MEM_SIZE), MaxBuffer: fact[C.uint64_t](id, C.FL_DEVICE_MAX_MEM_ALLOC_SIZE),
			MaxParameters: fact[C.size_t](id, C.FL_DEVICE_MAX_PARAMETER_SIZE), platform: platform, id: id,
		})
	}
	return devices
}

// fact is 0 if the device does not say.
func fact[T ~uint32 | ~uint64](id C.fl_device, name C.uint32_t) int64 {
	var value T
	C.flGetDeviceInfo(id, name, C.size_t(unsafe.Sizeof(value)), unsafe.Pointer(&value), nil)
	return int64(value)
}

func text(get func(size C.size_t, to unsafe.Pointer, needed *C.size_t) C.int32_t) string {
	var size C.size_t
	if get(0, nil, &size) != 0 || size == 0 {
		return ""
	}
	bytes := make([]byte, size)
	get(size, unsafe.Pointer(&bytes[0]), nil)
	return strings.Trim(string(bytes), "\x00 \n")
}
