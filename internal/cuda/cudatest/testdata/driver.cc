// The stand-in's devices, memory, streams and events. The real header gives each function its symbol and its type.
#include "state.h"

static const size_t guard = 256;

CUresult cuInit(unsigned) { ENTER; state.started = true; return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) { *version = CUDA_VERSION; return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { STARTED; *count = 2; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int i) { STARTED; REQUIRE(i == 0 || i == 1, "no such GPU"); *device = i; return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int size, CUdevice) { STARTED; strncpy(name, "Stand-in", size); return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *size, CUdevice) { STARTED; *size = memory_size; return CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult result, const char **name) {
#define NAME(error) if (result == error) return *name = #error, CUDA_SUCCESS;
	NAME(CUDA_ERROR_INVALID_VALUE) NAME(CUDA_ERROR_OUT_OF_MEMORY) NAME(CUDA_ERROR_LAUNCH_FAILED) NAME(CUDA_ERROR_NOT_FOUND)
	return CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGetErrorString(CUresult, const char **text) { *text = "as the test asked"; return CUDA_SUCCESS; }

// The second GPU is newer than any compiler, and so is given PTX.
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
	STARTED;
	if (attribute == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT) return *value = 512, CUDA_SUCCESS;
	bool major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
	REQUIRE(major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, "an unknown attribute");
	*value = !major ? 6 : device == 0 ? 8 : 99;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) { STARTED; state.contexts[device].flags = flags; return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { STARTED; (*context = &state.contexts[device])->holds++; return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
	STARTED;
	REQUIRE(state.contexts[device].holds > 0, "not retained");
	state.contexts[device].holds--;
	return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
	STARTED;
	REQUIRE(context && context->holds > 0, "the context has been released");
	stack.push_back(context);
	return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext *context) {
	STARTED;
	REQUIRE(!stack.empty(), "no context is current");
	if (context) *context = stack.back();
	stack.pop_back();
	return CUDA_SUCCESS;
}

CUresult allocate(void **address, size_t size, bool pinned) {
	REQUIRE(size > 0, "no bytes");
	size_t total = size;
	for (auto &[_, block] : state.blocks) total += block.context == stack.back() && block.pinned == pinned ? block.size : 0;
	char *start;
	if (total > memory_size || posix_memalign((void **)&start, guard, size + 2 * guard)) return CUDA_ERROR_OUT_OF_MEMORY;
	*address = start + guard;
	memset(start, 0xA5, guard);
	memset(start + guard + size, 0xA5, guard);
	state.blocks[(CUdeviceptr)*address] = {stack.back(), size, pinned};
	return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address, bool pinned) {
	auto block = state.blocks.find(address);
	REQUIRE(block != state.blocks.end() && block->second.pinned == pinned && block->second.context == stack.back(), "not a block, or freed twice");
	unsigned char *start = (unsigned char *)address - guard;
	bool intact = true;
	for (size_t i = 0; i < guard; i++) intact &= start[i] == 0xA5 && start[guard + block->second.size + i] == 0xA5;
	state.blocks.erase(block);
	free(start);
	REQUIRE(intact, "something wrote outside the block");
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) { IN_CONTEXT; return allocate((void **)address, size, false); }
CUresult cuMemHostAlloc(void **address, size_t size, unsigned) { IN_CONTEXT; return allocate(address, size, true); }
CUresult cuMemFree(CUdeviceptr address) { IN_CONTEXT; return release(address, false); }
CUresult cuMemFreeHost(void *address) { IN_CONTEXT; return release((CUdeviceptr)address, true); }

static CUresult copy(CUcontext context, CUdeviceptr dst, CUdeviceptr src, size_t size) {
	REQUIRE(reachable(context, dst, size) && reachable(context, src, size), "out of bounds, freed, or not pinned");
	auto pinned = [](CUdeviceptr address) { return (--state.blocks.upper_bound(address))->second.pinned; };
	if (pinned(dst) != pinned(src)) state.calls["bytes crossed"] += size;
	memmove((void *)dst, (void *)src, size);
	return CUDA_SUCCESS;
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t size) { IN_CONTEXT; return copy(stack.back(), dst, src, size); }
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
	IN_CONTEXT;
	OURS(streams, stream);
	add(stream, [=] { copy(stream->context, dst, src, size); });
	return CUDA_SUCCESS;
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *area, CUstream stream) {
	IN_CONTEXT;
	OURS(streams, stream);
	REQUIRE(area->srcMemoryType == CU_MEMORYTYPE_DEVICE && area->dstMemoryType == CU_MEMORYTYPE_DEVICE, "a picture crosses the bus");
	REQUIRE(!(area->srcXInBytes | area->srcY | area->dstXInBytes | area->dstY), "not from the corner");
	add(stream, [stream, a = *area] {
		for (size_t y = 0; y < a.Height; y++)
			if (copy(stream->context, a.dstDevice + y * a.dstPitch, a.srcDevice + y * a.srcPitch, a.WidthInBytes)) return;
	});
	return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) { IN_CONTEXT; state.streams.insert(*stream = new CUstream_st{stack.back(), {}}); return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) { IN_CONTEXT; OURS(streams, stream); finish(lock, add(stream, nullptr)); return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream stream) {
	IN_CONTEXT;
	OURS(streams, stream);
	finish(lock, add(stream, nullptr));
	state.streams.erase(stream);
	delete stream;
	return CUDA_SUCCESS;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
	IN_CONTEXT;
	OURS(streams, stream);
	OURS(events, event);
	add(stream, nullptr, event->done);
	return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(flags & CU_EVENT_BLOCKING_SYNC, "waiting for this event would spin");
	state.events.insert(*event = new CUevent_st{stack.back(), nullptr});
	return CUDA_SUCCESS;
}
CUresult cuEventDestroy(CUevent event) { IN_CONTEXT; OURS(events, event); state.events.erase(event); delete event; return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream stream) {
	IN_CONTEXT;
	OURS(streams, stream);
	OURS(events, event);
	event->done = add(stream, nullptr);
	return CUDA_SUCCESS;
}
// Work that is made to fail has still ended.
CUresult cuEventSynchronize(CUevent event) {
	Lock lock(state.mutex);
	REQUIRE(!stack.empty(), "no context is current");
	OURS(events, event);
	finish(lock, event->done);
	return injected(__func__);
}

extern "C" {
void standin_hold(int held) { Lock lock(state.mutex); state.held = held; state.resumed.notify_all(); }
long standin_calls(const char *function) { Lock lock(state.mutex); return state.calls[function]; }
void standin_fail(const char *function, long nth, int result) {
	Lock lock(state.mutex);
	state.failures[function] = {state.calls[function] + nth, (CUresult)result};
}
void standin_fill(CUstream stream, CUdeviceptr address, size_t size, int value) {
	Lock lock(state.mutex);
	add(stream, [=] { reachable(stream->context, address, size) ? (void)memset((void *)address, value, size) : (void)fault("fill", "out of bounds"); });
}
// The report is of misuse since the last, and of what has not been freed.
char *standin_report() {
	Lock lock(state.mutex);
	std::string report = state.faults;
	auto leak = [&](size_t count, const char *what) { if (count) report += "leaked: " + std::to_string(count) + " " + what + "\n"; };
	leak(state.blocks.size(), "blocks");
	leak(state.streams.size(), "streams");
	leak(state.events.size(), "events");
	leak(state.decoders.size(), "decoders");
	leak(state.modules.size(), "modules");
	leak(state.contexts[0].holds + state.contexts[1].holds, "holds on contexts");
	state.faults.clear();
	state.failures.clear();
	return strdup(report.c_str());
}
}
