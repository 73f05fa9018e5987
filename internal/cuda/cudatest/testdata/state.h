// The state of the stand-in driver: two GPUs whose memory is the host's.
#include <cuda.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

struct CUctx_st { int holds; unsigned flags; };
struct Step {
	long number;
	std::shared_ptr<bool> needs, done;
	std::function<void()> run;
};
struct CUstream_st { CUcontext context; std::deque<Step> steps; };
struct CUevent_st { CUcontext context; std::shared_ptr<bool> done; };
struct CUfunc_st { void (*run)(const unsigned *, const char *); int (*sizes)(int *); };
struct CUmod_st { CUcontext context; CUfunc_st function; };
struct Block { CUcontext context; size_t size; bool pinned; };

constexpr size_t memory_size = 1 << 30;

// It is never destroyed, since threads may outlive main.
struct State {
	std::mutex mutex;
	std::condition_variable resumed;
	bool held, started;
	long steps;
	CUctx_st contexts[2];
	std::set<CUstream> streams;
	std::set<CUevent> events;
	std::set<CUmodule> modules;
	std::set<struct Decoder *> decoders;
	std::map<CUdeviceptr, Block> blocks;
	std::map<std::string, std::string> sources;
	std::map<std::string, long> calls;
	std::map<std::string, std::pair<long, CUresult>> failures;
	std::string faults;
};
inline State &state = *new State();
inline thread_local std::vector<CUcontext> stack;

using Lock = std::unique_lock<std::mutex>;

CUresult allocate(void **address, size_t size, bool pinned);
CUresult release(CUdeviceptr address, bool pinned);

inline CUresult fault(const std::string &where, const char *what) {
	state.faults += where + ": " + what + "\n";
	return CUDA_ERROR_INVALID_VALUE;
}

inline CUresult injected(const char *function) {
	long call = ++state.calls[function];
	auto failure = state.failures.find(function);
	return failure != state.failures.end() && failure->second.first == call ? failure->second.second : CUDA_SUCCESS;
}

#define REQUIRE(condition, what) if (!(condition)) return fault(__func__, what)
#define ENTER Lock lock(state.mutex); if (CUresult result = injected(__func__)) return result
#define STARTED ENTER; REQUIRE(state.started, "before cuInit")
#define IN_CONTEXT STARTED; REQUIRE(!stack.empty() && stack.back()->holds > 0, "no context is current")
#define OURS(set, handle) REQUIRE(state.set.count(handle) && handle->context == stack.back(), "not one of this context's " #set)

inline std::shared_ptr<bool> add(CUstream stream, std::function<void()> run, std::shared_ptr<bool> needs = nullptr) {
	stream->steps.push_back({++state.steps, needs, std::make_shared<bool>(false), run});
	return stream->steps.back().done;
}

// Nothing happens until it is waited for, and then the newest step that may run goes first, so that a missing order shows.
inline void finish(Lock &lock, std::shared_ptr<bool> done) {
	state.resumed.wait(lock, [] { return !state.held; });
	while (done && !*done) {
		CUstream next = nullptr;
		for (CUstream stream : state.streams) {
			if (stream->steps.empty()) continue;
			Step &step = stream->steps.front();
			if ((!step.needs || *step.needs) && (!next || step.number > next->steps.front().number)) next = stream;
		}
		Step step = std::move(next->steps.front());
		next->steps.pop_front();
		if (step.run) step.run();
		*step.done = true;
	}
}

inline bool reachable(CUcontext context, CUdeviceptr address, size_t size) {
	auto block = state.blocks.upper_bound(address);
	if (block == state.blocks.begin()) return false;
	--block;
	return address + size <= block->first + block->second.size && (block->second.pinned || block->second.context == context);
}
