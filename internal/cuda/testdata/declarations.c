// This compiles only if all that api.h declares is as NVIDIA's headers have it.
#include <cuda.h>
#include <nvrtc.h>

#define VENDOR_TYPES
#include "../api.h"

#define SAME(a, b) __builtin_types_compatible_p(a, b)
#define EXPANDED(name) #name

#define CHECK_TYPE(name, type) _Static_assert(SAME(name, type), #name);
TYPES(CHECK_TYPE)

#define CHECK_CONSTANT(name, value) _Static_assert(name == value, #name);
CONSTANTS(CHECK_CONSTANT)

// The headers choose a function's version with a macro, so its name expands to the symbol.
#define CHECK(result, name, symbol, ...) \
	_Static_assert(SAME(__typeof__(&name), result (*)(__VA_ARGS__)), "the type of " symbol); \
	_Static_assert(__builtin_strcmp(EXPANDED(name), symbol) == 0, "the symbol " symbol);
#define CHECK_DRIVER(name, suffix, arguments, ...) CHECK(CUresult, name, #name #suffix, __VA_ARGS__)
#define CHECK_NVRTC(name, suffix, arguments, ...) CHECK(nvrtcResult, name, #name #suffix, __VA_ARGS__)
#define CHECK_TEXT(name, suffix, arguments, ...) CHECK(const char *, name, #name #suffix, __VA_ARGS__)
DRIVER_FUNCTIONS(CHECK_DRIVER)
CONTEXT_FUNCTIONS(CHECK_DRIVER)
NVRTC_FUNCTIONS(CHECK_NVRTC)
NVRTC_TEXT_FUNCTIONS(CHECK_TEXT)
