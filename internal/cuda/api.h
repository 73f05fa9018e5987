// What is called of the CUDA driver and NVRTC, declared by hand so that building needs no toolkit.
// A test compiles these lists against the vendor's headers, with VENDOR_TYPES defined.
#include <stddef.h>

#define TYPES(X) \
	X(CUresult, unsigned) \
	X(CUdevice, int) \
	X(CUdevice_attribute, unsigned) \
	X(CUfunction_attribute, unsigned) \
	X(CUdeviceptr, unsigned long long) \
	X(CUcontext, struct CUctx_st *) \
	X(CUstream, struct CUstream_st *) \
	X(CUevent, struct CUevent_st *) \
	X(CUmodule, struct CUmod_st *) \
	X(CUfunction, struct CUfunc_st *) \
	X(nvrtcResult, unsigned) \
	X(nvrtcProgram, struct _nvrtcProgram *)

#define CONSTANTS(X) \
	X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
	X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
	X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
	X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
	X(CU_CTX_SCHED_BLOCKING_SYNC, 4) \
	X(CU_STREAM_NON_BLOCKING, 1) \
	X(CU_EVENT_BLOCKING_SYNC, 1) \
	X(CU_EVENT_DISABLE_TIMING, 2) \
	X(CU_MEMHOSTALLOC_PORTABLE, 1)

// Each function is its name, its symbol's suffix, its arguments and then its parameters.
#define DRIVER_FUNCTIONS(X) \
	X(cuInit, , (a), unsigned a) \
	X(cuDriverGetVersion, , (a), int *a) \
	X(cuGetErrorName, , (a, b), CUresult a, const char **b) \
	X(cuDeviceGetCount, , (a), int *a) \
	X(cuDeviceGet, , (a, b), CUdevice *a, int b) \
	X(cuDeviceGetName, , (a, b, c), char *a, int b, CUdevice c) \
	X(cuDeviceTotalMem, _v2, (a, b), size_t *a, CUdevice b) \
	X(cuDeviceGetAttribute, , (a, b, c), int *a, CUdevice_attribute b, CUdevice c) \
	X(cuDevicePrimaryCtxSetFlags, _v2, (a, b), CUdevice a, unsigned b) \
	X(cuDevicePrimaryCtxRetain, , (a, b), CUcontext *a, CUdevice b) \
	X(cuDevicePrimaryCtxRelease, _v2, (a), CUdevice a) \
	X(cuCtxPushCurrent, _v2, (a), CUcontext a) \
	X(cuCtxPopCurrent, _v2, (a), CUcontext *a)

#define CONTEXT_FUNCTIONS(X) \
	X(cuMemAlloc, _v2, (a, b), CUdeviceptr *a, size_t b) \
	X(cuMemFree, _v2, (a), CUdeviceptr a) \
	X(cuMemHostAlloc, , (a, b, c), void **a, size_t b, unsigned c) \
	X(cuMemFreeHost, , (a), void *a) \
	X(cuMemcpy, , (a, b, c), CUdeviceptr a, CUdeviceptr b, size_t c) \
	X(cuMemcpyAsync, , (a, b, c, d), CUdeviceptr a, CUdeviceptr b, size_t c, CUstream d) \
	X(cuStreamCreate, , (a, b), CUstream *a, unsigned b) \
	X(cuStreamDestroy, _v2, (a), CUstream a) \
	X(cuStreamSynchronize, , (a), CUstream a) \
	X(cuStreamWaitEvent, , (a, b, c), CUstream a, CUevent b, unsigned c) \
	X(cuEventCreate, , (a, b), CUevent *a, unsigned b) \
	X(cuEventDestroy, _v2, (a), CUevent a) \
	X(cuEventRecord, , (a, b), CUevent a, CUstream b) \
	X(cuEventSynchronize, , (a), CUevent a) \
	X(cuModuleLoadData, , (a, b), CUmodule *a, const void *b) \
	X(cuModuleUnload, , (a), CUmodule a) \
	X(cuModuleGetFunction, , (a, b, c), CUfunction *a, CUmodule b, const char *c) \
	X(cuFuncGetAttribute, , (a, b, c), int *a, CUfunction_attribute b, CUfunction c) \
	X(cuLaunchKernel, , (a, b, c, d, e, f, g, h, i, j, k), CUfunction a, unsigned b, unsigned c, unsigned d, \
	  unsigned e, unsigned f, unsigned g, unsigned h, CUstream i, void **j, void **k)

#define NVRTC_FUNCTIONS(X) \
	X(nvrtcVersion, , (a, b), int *a, int *b) \
	X(nvrtcGetNumSupportedArchs, , (a), int *a) \
	X(nvrtcGetSupportedArchs, , (a), int *a) \
	X(nvrtcCreateProgram, , (a, b, c, d, e, f), nvrtcProgram *a, const char *b, const char *c, int d, \
	  const char *const *e, const char *const *f) \
	X(nvrtcDestroyProgram, , (a), nvrtcProgram *a) \
	X(nvrtcCompileProgram, , (a, b, c), nvrtcProgram a, int b, const char *const *c) \
	X(nvrtcGetProgramLogSize, , (a, b), nvrtcProgram a, size_t *b) \
	X(nvrtcGetProgramLog, , (a, b), nvrtcProgram a, char *b) \
	X(nvrtcGetPTXSize, , (a, b), nvrtcProgram a, size_t *b) \
	X(nvrtcGetPTX, , (a, b), nvrtcProgram a, char *b) \
	X(nvrtcGetCUBINSize, , (a, b), nvrtcProgram a, size_t *b) \
	X(nvrtcGetCUBIN, , (a, b), nvrtcProgram a, char *b)

#define NVRTC_TEXT_FUNCTIONS(X) X(nvrtcGetErrorString, , (a), nvrtcResult a)

#ifndef VENDOR_TYPES
#define DECLARE_TYPE(name, type) typedef type name;
TYPES(DECLARE_TYPE)

#define DECLARE_CONSTANT(name, value) name = value,
enum { CONSTANTS(DECLARE_CONSTANT) };

#define FIELD(name, suffix, arguments, ...) unsigned (*name)(__VA_ARGS__);
#define TEXT_FIELD(name, suffix, arguments, ...) const char *(*name)(__VA_ARGS__);
typedef struct { DRIVER_FUNCTIONS(FIELD) CONTEXT_FUNCTIONS(FIELD) } driver_table;
typedef struct { NVRTC_FUNCTIONS(FIELD) NVRTC_TEXT_FUNCTIONS(TEXT_FIELD) } nvrtc_table;
extern driver_table fl_driver;

// These return 0, or write why not.
int fl_load_driver(char *why, size_t size);
int fl_load_nvrtc(nvrtc_table *table, const char *path, char *why, size_t size);
CUresult fl_launch(CUcontext context, CUfunction function, const unsigned *grid, const unsigned *group, CUstream stream,
                   unsigned long long *values, int count);

#define CALL(name, suffix, arguments, ...) \
	static inline CUresult fl_##name(__VA_ARGS__) { return fl_driver.name arguments; }
DRIVER_FUNCTIONS(CALL)

// A context is current for a thread, and a goroutine keeps its thread only for the length of one C call.
// Popping leaves the thread as other libraries had it.
#define CALL_IN_CONTEXT(name, suffix, arguments, ...) \
	static inline CUresult fl_##name(CUcontext context, __VA_ARGS__) { \
		CUresult result = fl_driver.cuCtxPushCurrent(context); \
		if (result) return result; \
		result = fl_driver.name arguments; \
		fl_driver.cuCtxPopCurrent(&context); \
		return result; \
	}
CONTEXT_FUNCTIONS(CALL_IN_CONTEXT)

#define CALL_NVRTC(name, suffix, arguments, ...) \
	static inline nvrtcResult fl_##name(nvrtc_table *table, __VA_ARGS__) { return table->name arguments; }
NVRTC_FUNCTIONS(CALL_NVRTC)
static inline const char *fl_nvrtcGetErrorString(nvrtc_table *table, nvrtcResult a) { return table->nvrtcGetErrorString(a); }
#endif
