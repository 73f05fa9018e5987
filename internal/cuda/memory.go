package cuda

// #include "api.h"
import "C"

import "unsafe"

// Pointer is an address on a GPU or in pinned memory: the driver keeps both in one space.
type Pointer uint64

// PointerTo returns the address of bytes that came from [Context.AllocPinned].
func PointerTo(pinned []byte) Pointer {
	return Pointer(uintptr(unsafe.Pointer(unsafe.SliceData(pinned))))
}

// Alloc returns memory on the GPU.
func (c Context) Alloc(size int) (Pointer, error) {
	var address C.CUdeviceptr
	err := check("cuMemAlloc", C.fl_cuMemAlloc(c.handle, &address, C.size_t(size)))
	return Pointer(address), err
}

// Free undoes Alloc.
func (c Context) Free(address Pointer) error {
	return check("cuMemFree", C.fl_cuMemFree(c.handle, C.CUdeviceptr(address)))
}

// AllocPinned returns host memory that a GPU reads and writes by itself.
func (c Context) AllocPinned(size int) ([]byte, error) {
	var address unsafe.Pointer
	if err := check("cuMemHostAlloc", C.fl_cuMemHostAlloc(c.handle, &address, C.size_t(size), C.CU_MEMHOSTALLOC_PORTABLE)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(address), size), nil
}

// FreePinned undoes AllocPinned.
func (c Context) FreePinned(pinned []byte) error {
	return check("cuMemFreeHost", C.fl_cuMemFreeHost(c.handle, unsafe.Pointer(unsafe.SliceData(pinned))))
}

// Copy is the driver's plain copy. To or from pinned memory, it has finished when it returns.
func (c Context) Copy(dst, src Pointer, size int) error {
	return check("cuMemcpy", C.fl_cuMemcpy(c.handle, C.CUdeviceptr(dst), C.CUdeviceptr(src), C.size_t(size)))
}
