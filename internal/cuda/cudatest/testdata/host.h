// What a kernel needs of CUDA, for the host's compiler. Its threads run one after another.
#include <math.h>
#include <string.h>

#include <utility>

#define __global__
#define __device__
// The dialect's one instruction makes a 16-bit float.
#define asm(...) { _Float16 half = value; memcpy(&bits, &half, 2); }

static struct { unsigned x, y, z; } blockIdx, blockDim, threadIdx;

template <class A, class B> static auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> static auto max(A a, B b) { return a > b ? a : b; }

template <class... P, size_t... I>
static void standin_call(void (*kernel)(P...), const char *values, std::index_sequence<I...>) { kernel(*(P *)(values + 8 * I)...); }

template <class... P> static void standin_launch(void (*kernel)(P...), const unsigned *shape, const char *values) {
	blockDim = {shape[3], shape[4], shape[5]};
	for (unsigned z = 0; z < shape[2] * shape[5]; z++)
		for (unsigned y = 0; y < shape[1] * shape[4]; y++)
			for (unsigned x = 0; x < shape[0] * shape[3]; x++) {
				blockIdx = {x / blockDim.x, y / blockDim.y, z / blockDim.z};
				threadIdx = {x % blockDim.x, y % blockDim.y, z % blockDim.z};
				standin_call(kernel, values, std::index_sequence_for<P...>());
			}
}

template <class... P> static int standin_measure(void (*)(P...), int *sizes) {
	((*sizes++ = sizeof(P)), ...);
	return sizeof...(P);
}

#define DEFINE_ENTRY \
	extern "C" void standin_run(const unsigned *shape, const char *values) { standin_launch(ENTRY, shape, values); } \
	extern "C" int standin_sizes(int *sizes) { return standin_measure(ENTRY, sizes); }
