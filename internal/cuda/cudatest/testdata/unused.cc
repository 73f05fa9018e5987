// The symbols that FFmpeg will not start without, and does not call in order to decode. A call of one is reported.
#include "state.h"

static CUresult refuse(const char *symbol) { Lock lock(state.mutex); return fault(symbol, "the stand-in lacks it"); }

#define UNUSED(symbol) CUresult unused_##symbol() asm(#symbol); CUresult unused_##symbol() { return refuse(#symbol); }
UNUSED(cuDeviceComputeCapability) UNUSED(cuCtxCreate_v2) UNUSED(cuCtxGetCurrent) UNUSED(cuCtxDestroy_v2) UNUSED(cuMemAllocPitch_v2)
UNUSED(cuMemAllocManaged) UNUSED(cuMemsetD8Async) UNUSED(cuMemcpy2D_v2) UNUSED(cuMemcpyHtoD_v2) UNUSED(cuMemcpyHtoDAsync_v2)
UNUSED(cuMemcpyDtoH_v2) UNUSED(cuMemcpyDtoHAsync_v2) UNUSED(cuMemcpyDtoD_v2) UNUSED(cuMemcpyDtoDAsync_v2) UNUSED(cuCtxGetDevice)
UNUSED(cuDevicePrimaryCtxRelease) UNUSED(cuDevicePrimaryCtxSetFlags) UNUSED(cuDevicePrimaryCtxGetState) UNUSED(cuDevicePrimaryCtxReset)
UNUSED(cuStreamQuery) UNUSED(cuStreamAddCallback) UNUSED(cuEventQuery) UNUSED(cuLinkCreate) UNUSED(cuLinkAddData) UNUSED(cuLinkComplete)
UNUSED(cuLinkDestroy) UNUSED(cuModuleGetGlobal) UNUSED(cuTexObjectCreate) UNUSED(cuTexObjectDestroy) UNUSED(cuGLGetDevices_v2)
UNUSED(cuGraphicsGLRegisterImage) UNUSED(cuGraphicsUnregisterResource) UNUSED(cuGraphicsMapResources) UNUSED(cuGraphicsUnmapResources)
UNUSED(cuGraphicsSubResourceGetMappedArray) UNUSED(cuGraphicsResourceGetMappedPointer_v2) UNUSED(cuArrayCreate_v2)
UNUSED(cuArray3DCreate_v2) UNUSED(cuArrayDestroy) UNUSED(cuvidGetDecodeStatus) UNUSED(cuvidReconfigureDecoder) UNUSED(cuvidCtxLockCreate)
UNUSED(cuvidCtxLockDestroy) UNUSED(cuvidCtxLock) UNUSED(cuvidCtxUnlock) UNUSED(cuvidCreateVideoSource) UNUSED(cuvidCreateVideoSourceW)
UNUSED(cuvidDestroyVideoSource) UNUSED(cuvidSetVideoSourceState) UNUSED(cuvidGetVideoSourceState) UNUSED(cuvidGetSourceVideoFormat)
UNUSED(cuvidGetSourceAudioFormat) UNUSED(cuvidCreateVideoParser) UNUSED(cuvidParseVideoData) UNUSED(cuvidDestroyVideoParser)

// This one is resolved at each look-up, so that it can go missing as in a driver that is too old for FFmpeg.
static CUresult set_limit(CUlimit, size_t) { return refuse("cuCtxSetLimit"); }
extern "C" decltype(&set_limit) standin_resolve() { Lock lock(state.mutex); return injected("dlsym") ? nullptr : set_limit; }
CUresult cuCtxSetLimit(CUlimit, size_t) __attribute__((ifunc("standin_resolve")));
