#include "api.h"

#include <dlfcn.h>
#include <stdio.h>

driver_table fl_driver;

static int fail(char *why, size_t size) {
	snprintf(why, size, "%s", dlerror());
	return 1;
}

#define RESOLVE(name, suffix, arguments, ...) \
	if (!(table->name = dlsym(library, #name #suffix))) return fail(why, size);

int fl_load_driver(char *why, size_t size) {
	driver_table *table = &fl_driver;
	void *library = dlopen("libcuda.so.1", RTLD_LAZY);
	if (!library) return fail(why, size);
	DRIVER_FUNCTIONS(RESOLVE)
	CONTEXT_FUNCTIONS(RESOLVE)
	return 0;
}

int fl_load_nvrtc(nvrtc_table *table, const char *path, char *why, size_t size) {
	void *library = dlopen(path, RTLD_LAZY);
	if (!library) return fail(why, size);
	NVRTC_FUNCTIONS(RESOLVE)
	NVRTC_TEXT_FUNCTIONS(RESOLVE)
	return 0;
}

// Go may not pass pointers to its own pointers, so they are taken here.
CUresult fl_launch(CUcontext context, CUfunction function, const unsigned *grid, const unsigned *group, CUstream stream,
                   unsigned long long *values, int count) {
	void *parameters[count + 1];
	for (int i = 0; i < count; i++) parameters[i] = &values[i];
	return fl_cuLaunchKernel(context, function, grid[0], grid[1], grid[2], group[0], group[1], group[2], 0, stream, parameters, NULL);
}
