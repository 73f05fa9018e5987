// The stand-in's kernels. It sees each source on its way to the real NVRTC, and runs what the host's compiler makes of it.
#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "state.h"

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int count, const char *const *headers, const char *const *names) {
	Lock lock(state.mutex);
	state.sources[name] = source;
	return ((decltype(&nvrtcCreateProgram))dlsym(RTLD_NEXT, "nvrtcCreateProgram"))(program, source, name, count, headers, names);
}

// NVRTC asks any driver that it finds for its cache.
CUresult cuGetExportTable(const void **, const CUuuid *) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
	IN_CONTEXT;
	bool cubin = !strncmp((const char *)image, "\177ELF", 4);
	REQUIRE(stack.back() == &state.contexts[0] ? cubin : !cubin && strstr((const char *)image, ".target sm_"), "not the image for this GPU");
	state.modules.insert(*module = new CUmod_st{stack.back(), {}});
	return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { IN_CONTEXT; OURS(modules, module); state.modules.erase(module); delete module; return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
	IN_CONTEXT;
	OURS(modules, module);
	if (!state.sources.count(name)) return CUDA_ERROR_NOT_FOUND;
	std::string source = "#define ENTRY " + std::string(name) + "\n#include \"host.h\"\n" + state.sources[name] + "\nDEFINE_ENTRY\n";
	Dl_info self;
	dladdr((void *)&cuModuleGetFunction, &self);
	std::string folder(self.dli_fname, strrchr(self.dli_fname, '/'));
	std::string library = folder + "/" + std::to_string(std::hash<std::string>()(source)) + ".so", draft = library + std::to_string(getpid());
	if (access(library.c_str(), R_OK)) {
		std::ofstream(draft + ".cc") << source;
		bool built = !system(("c++ -std=c++17 -O1 -w -shared -fPIC -o '" + draft + "' '" + draft + ".cc'").c_str());
		unlink((draft + ".cc").c_str());
		REQUIRE(built && !rename(draft.c_str(), library.c_str()), "the host's compiler refuses the kernel");
	}
	void *handle = dlopen(library.c_str(), RTLD_NOW);
	REQUIRE(handle, dlerror());
	*function = &module->function;
	(*function)->run = (decltype(CUfunc_st::run))dlsym(handle, "standin_run");
	(*function)->sizes = (decltype(CUfunc_st::sizes))dlsym(handle, "standin_sizes");
	return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction) {
	IN_CONTEXT;
	REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, "an unknown attribute");
	*value = 1024;
	return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned x, unsigned y, unsigned z, unsigned, CUstream stream, void **parameters, void **extra) {
	IN_CONTEXT;
	OURS(streams, stream);
	REQUIRE(gx && gy && gz && gy < 65536 && gz < 65536 && x && y && z && x * y * z <= 1024 && !extra, "a bad grid or group");
	int sizes[512], count = function->sizes(sizes);
	std::vector<char> values(8 * count);
	for (int i = 0; i < count; i++) memcpy(&values[8 * i], parameters[i], sizes[i]);
	std::array<unsigned, 6> shape{gx, gy, gz, x, y, z};
	add(stream, [=, run = function->run] { run(shape.data(), values.data()); });
	return CUDA_SUCCESS;
}
