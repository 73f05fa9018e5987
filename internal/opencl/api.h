// The part of OpenCL 1.2 that is used, declared here so that building needs no SDK. A test holds both lists to the real headers.
#include <stddef.h>
#include <stdint.h>

typedef struct _cl_platform_id *fl_platform;
typedef struct _cl_device_id *fl_device;
typedef struct _cl_context *fl_context;
typedef struct _cl_command_queue *fl_queue;
typedef struct _cl_mem *fl_buffer;
typedef struct _cl_program *fl_program;
typedef struct _cl_kernel *fl_kernel;
typedef struct _cl_event *fl_event;
typedef void (*fl_event_callback)(fl_event, int32_t, void *);
typedef void (*fl_build_callback)(fl_program, void *);
typedef void (*fl_context_callback)(const char *, const void *, size_t, void *);

#define FL_CONSTANTS(X) \
    X(COMPLETE, 0) \
    X(DEVICE_TYPE_CPU, 2) \
    X(DEVICE_TYPE_GPU, 4) \
    X(DEVICE_TYPE_ACCELERATOR, 8) \
    X(MEM_READ_WRITE, 1) \
    X(MEM_READ_ONLY, 4) \
    X(MEM_COPY_HOST_PTR, 32) \
    X(PLATFORM_NAME, 0x902) \
    X(DEVICE_TYPE, 0x1000) \
    X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) \
    X(DEVICE_MAX_PARAMETER_SIZE, 0x1017) \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101F) \
    X(DEVICE_AVAILABLE, 0x1027) \
    X(DEVICE_COMPILER_AVAILABLE, 0x1028) \
    X(DEVICE_NAME, 0x102B) \
    X(CONTEXT_PLATFORM, 0x1084) \
    X(PROGRAM_BUILD_LOG, 0x1183) \
    X(KERNEL_NUM_ARGS, 0x1191) \
    X(KERNEL_WORK_GROUP_SIZE, 0x11B0)

#define FL_ERRORS(X) \
    X(DEVICE_NOT_AVAILABLE, -2) \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4) \
    X(OUT_OF_RESOURCES, -5) \
    X(OUT_OF_HOST_MEMORY, -6) \
    X(MEM_COPY_OVERLAP, -8) \
    X(BUILD_PROGRAM_FAILURE, -11) \
    X(INVALID_VALUE, -30) \
    X(INVALID_MEM_OBJECT, -38) \
    X(INVALID_KERNEL_NAME, -46) \
    X(INVALID_ARG_VALUE, -50) \
    X(INVALID_ARG_SIZE, -51) \
    X(INVALID_WORK_GROUP_SIZE, -54) \
    X(INVALID_BUFFER_SIZE, -61) \
    X(INVALID_GLOBAL_WORK_SIZE, -63)

// Each function's result, name, parameters and arguments.
#define FL_FUNCTIONS(X) \
    X(int32_t, GetPlatformIDs, (uint32_t a, fl_platform *b, uint32_t *c), (a, b, c)) \
    X(int32_t, GetPlatformInfo, (fl_platform a, uint32_t b, size_t c, void *d, size_t *e), (a, b, c, d, e)) \
    X(int32_t, GetDeviceIDs, (fl_platform a, uint64_t b, uint32_t c, fl_device *d, uint32_t *e), (a, b, c, d, e)) \
    X(int32_t, GetDeviceInfo, (fl_device a, uint32_t b, size_t c, void *d, size_t *e), (a, b, c, d, e)) \
    X(fl_context, CreateContext, (const intptr_t *a, uint32_t b, const fl_device *c, fl_context_callback d, void *e, int32_t *f), (a, b, c, d, e, f)) \
    X(int32_t, ReleaseContext, (fl_context a), (a)) \
    X(fl_queue, CreateCommandQueue, (fl_context a, fl_device b, uint64_t c, int32_t *d), (a, b, c, d)) \
    X(int32_t, ReleaseCommandQueue, (fl_queue a), (a)) \
    X(int32_t, Flush, (fl_queue a), (a)) \
    X(int32_t, Finish, (fl_queue a), (a)) \
    X(fl_buffer, CreateBuffer, (fl_context a, uint64_t b, size_t c, void *d, int32_t *e), (a, b, c, d, e)) \
    X(int32_t, ReleaseMemObject, (fl_buffer a), (a)) \
    X(int32_t, EnqueueReadBuffer, (fl_queue a, fl_buffer b, uint32_t c, size_t d, size_t e, void *f, uint32_t g, const fl_event *h, fl_event *i), (a, b, c, d, e, f, g, h, i)) \
    X(int32_t, EnqueueWriteBuffer, (fl_queue a, fl_buffer b, uint32_t c, size_t d, size_t e, const void *f, uint32_t g, const fl_event *h, fl_event *i), (a, b, c, d, e, f, g, h, i)) \
    X(int32_t, EnqueueCopyBuffer, (fl_queue a, fl_buffer b, fl_buffer c, size_t d, size_t e, size_t f, uint32_t g, const fl_event *h, fl_event *i), (a, b, c, d, e, f, g, h, i)) \
    X(fl_program, CreateProgramWithSource, (fl_context a, uint32_t b, const char **c, const size_t *d, int32_t *e), (a, b, c, d, e)) \
    X(int32_t, BuildProgram, (fl_program a, uint32_t b, const fl_device *c, const char *d, fl_build_callback e, void *f), (a, b, c, d, e, f)) \
    X(int32_t, GetProgramBuildInfo, (fl_program a, fl_device b, uint32_t c, size_t d, void *e, size_t *f), (a, b, c, d, e, f)) \
    X(int32_t, ReleaseProgram, (fl_program a), (a)) \
    X(fl_kernel, CreateKernel, (fl_program a, const char *b, int32_t *c), (a, b, c)) \
    X(int32_t, GetKernelInfo, (fl_kernel a, uint32_t b, size_t c, void *d, size_t *e), (a, b, c, d, e)) \
    X(int32_t, GetKernelWorkGroupInfo, (fl_kernel a, fl_device b, uint32_t c, size_t d, void *e, size_t *f), (a, b, c, d, e, f)) \
    X(int32_t, SetKernelArg, (fl_kernel a, uint32_t b, size_t c, const void *d), (a, b, c, d)) \
    X(int32_t, ReleaseKernel, (fl_kernel a), (a)) \
    X(int32_t, EnqueueNDRangeKernel, (fl_queue a, fl_kernel b, uint32_t c, const size_t *d, const size_t *e, const size_t *f, uint32_t g, const fl_event *h, fl_event *i), (a, b, c, d, e, f, g, h, i)) \
    X(int32_t, SetEventCallback, (fl_event a, int32_t b, fl_event_callback c, void *d), (a, b, c, d)) \
    X(int32_t, ReleaseEvent, (fl_event a), (a))

#define FL_ENUMERATE(name, value) FL_##name = value,
enum { FL_CONSTANTS(FL_ENUMERATE) };

#define FL_DECLARE(result, name, parameters, arguments) result fl##name parameters;
FL_FUNCTIONS(FL_DECLARE)

// fl_load returns NULL, or why the library cannot be used.
const char *fl_load(const char *library);
// fl_error_name returns NULL for a code that it does not know.
const char *fl_error_name(int32_t code);
// fl_watch has frameloomOpenCLFinished called with the handle, once the event is over.
int32_t fl_watch(fl_event event, uintptr_t handle);
// fl_set_buffers sets count arguments of a kernel, from the first.
int32_t fl_set_buffers(fl_kernel kernel, uint32_t first, uint32_t count, const fl_buffer *buffers);
