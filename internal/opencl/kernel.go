package opencl

// #include <stdlib.h>
// #include "api.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"
)

// Kernel is a compiled function, which lasts as long as its queue.
type Kernel struct {
	// Parameters is their number, and MaxGroup the most threads in a group.
	Parameters, MaxGroup int

	name string
	// mu covers the arguments, which the library keeps in the kernel until it is enqueued.
	mu sync.Mutex
	id C.fl_kernel
}

// Build compiles a function of a source. An error has the compiler's log.
func (q *Queue) Build(name, source string) (*Kernel, error) {
	k := &Kernel{name: name}
	cName, cSource := C.CString(name), C.CString(source)
	defer C.free(unsafe.Pointer(cName))
	defer C.free(unsafe.Pointer(cSource))
	return k, q.use(func() error {
		var code C.int32_t
		doing, device := "compile the kernel "+name, q.device
		program := C.flCreateProgramWithSource(q.context, 1, &cSource, nil, &code)
		if code != 0 {
			return check(doing, code)
		}
		defer C.flReleaseProgram(program)
		if err := check(doing, C.flBuildProgram(program, 1, &device, nil, nil, nil)); err != nil {
			return fmt.Errorf("%w\n%s", err, text(func(size C.size_t, to unsafe.Pointer, needed *C.size_t) C.int32_t {
				return C.flGetProgramBuildInfo(program, device, C.FL_PROGRAM_BUILD_LOG, size, to, needed)
			}))
		}
		if k.id = C.flCreateKernel(program, cName, &code); code != 0 {
			return check("find the kernel "+name+" in its source", code)
		}
		q.owned.Store(k, func() { C.flReleaseKernel(k.id) })
		var (
			parameters C.uint32_t
			group      C.size_t
		)
		if code = C.flGetKernelInfo(k.id, C.FL_KERNEL_NUM_ARGS, C.sizeof_uint32_t, unsafe.Pointer(&parameters), nil); code == 0 {
			code = C.flGetKernelWorkGroupInfo(k.id, device, C.FL_KERNEL_WORK_GROUP_SIZE, C.sizeof_size_t, unsafe.Pointer(&group), nil)
		}
		k.Parameters, k.MaxGroup = int(parameters), int(group)
		return check(doing, code)
	})
}

// Launch starts groups of threads over a size, which it rounds up to whole groups. An argument is a uint32 with a
// value's bits, a []byte, which is copied, or a []*Buffer for that many parameters, of which nil ones are null.
func (q *Queue) Launch(k *Kernel, size, group [3]int, args []any) (*Event, error) {
	var global, local [3]C.size_t
	for i := range size {
		global[i], local[i] = C.size_t((size[i]+group[i]-1)/group[i]*group[i]), C.size_t(group[i])
	}
	doing := "run the kernel " + k.name
	return q.start(doing, nil, func(event *C.fl_event) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		var at C.uint32_t
		for i, arg := range args {
			var code C.int32_t
			buffers := make([]C.fl_buffer, 1)
			switch arg := arg.(type) {
			case uint32:
				code, buffers = C.flSetKernelArg(k.id, at, C.sizeof_uint32_t, unsafe.Pointer(&arg)), nil
			case []byte:
				if len(arg) > 0 {
					if buffers[0] = C.flCreateBuffer(q.context, C.FL_MEM_READ_ONLY|C.FL_MEM_COPY_HOST_PTR, C.size_t(len(arg)), unsafe.Pointer(&arg[0]), &code); code == 0 {
						defer C.flReleaseMemObject(buffers[0]) // the command keeps it
					}
				}
			case []*Buffer:
				buffers = make([]C.fl_buffer, len(arg))
				for j, buffer := range arg {
					if buffer != nil {
						buffers[j] = buffer.id
					}
				}
			}
			if code == 0 && len(buffers) > 0 {
				code = C.fl_set_buffers(k.id, at, C.uint32_t(len(buffers)), &buffers[0])
			}
			if at += C.uint32_t(max(1, len(buffers))); code != 0 {
				return check(fmt.Sprintf("give the kernel %s its argument %d", k.name, i+1), code)
			}
		}
		return check(doing, C.flEnqueueNDRangeKernel(q.queue, k.id, 3, nil, &global[0], &local[0], 0, nil, event))
	})
}
