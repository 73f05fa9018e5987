#include "api.h"

#include <dlfcn.h>

void frameloomOpenCLFinished(uintptr_t handle, int32_t status);

#define DEFINE(result, name, parameters, arguments) \
    static result(*loaded##name) parameters; \
    result fl##name parameters { return loaded##name arguments; }
FL_FUNCTIONS(DEFINE)

const char *fl_load(const char *library) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!handle) return dlerror();
#define LOAD(result, name, parameters, arguments) \
    if (!(loaded##name = dlsym(handle, "cl" #name))) return "it has no cl" #name;
    FL_FUNCTIONS(LOAD)
    return NULL;
}

const char *fl_error_name(int32_t code) {
#define NAME(name, value) \
    if (code == value) return "CL_" #name;
    FL_ERRORS(NAME)
    return NULL;
}

static void finished(fl_event event, int32_t status, void *handle) { frameloomOpenCLFinished((uintptr_t)handle, status); }

int32_t fl_watch(fl_event event, uintptr_t handle) { return flSetEventCallback(event, FL_COMPLETE, finished, (void *)handle); }

int32_t fl_set_buffers(fl_kernel kernel, uint32_t first, uint32_t count, const fl_buffer *buffers) {
    int32_t code = 0;
    for (uint32_t i = 0; i < count && !code; i++) code = flSetKernelArg(kernel, first + i, sizeof(fl_buffer), &buffers[i]);
    return code;
}
