package cuda

// #include <stdlib.h>
// #include "api.h"
import "C"

import (
	"errors"
	"unsafe"
)

// Function is a kernel that is loaded on a GPU.
type Function struct {
	// Parameters is the size of each in bytes, and MaxThreads the most in a group.
	Parameters []int
	MaxThreads int

	context C.CUcontext
	module  C.CUmodule
	handle  C.CUfunction
}

// Load puts a compiled kernel on the GPU.
func (c Context) Load(program *Program) (*Function, error) {
	name := C.CString(program.Name)
	defer C.free(unsafe.Pointer(name))
	var (
		module  C.CUmodule
		handle  C.CUfunction
		threads C.int
	)
	if err := check("cuModuleLoadData", C.fl_cuModuleLoadData(c.handle, &module, unsafe.Pointer(&program.Image[0]))); err != nil {
		return nil, err
	}
	err := check("cuModuleGetFunction", C.fl_cuModuleGetFunction(c.handle, &handle, module, name))
	if err == nil {
		err = check("cuFuncGetAttribute", C.fl_cuFuncGetAttribute(c.handle, &threads, C.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle))
	}
	f := &Function{program.Parameters, int(threads), c.handle, module, handle}
	if err != nil {
		return nil, errors.Join(err, f.Unload())
	}
	return f, nil
}

// Unload undoes Load.
func (f *Function) Unload() error {
	return check("cuModuleUnload", C.fl_cuModuleUnload(f.context, f.module))
}

// Launch starts a grid of groups of threads. There must be a value for each parameter, which takes its low bytes.
func (s Stream) Launch(f *Function, grid, group [3]uint32, values []uint64) error {
	return check("cuLaunchKernel", C.fl_launch(s.context, f.handle, (*C.uint)(&grid[0]), (*C.uint)(&group[0]), s.handle,
		(*C.ulonglong)(unsafe.SliceData(values)), C.int(len(values))))
}
