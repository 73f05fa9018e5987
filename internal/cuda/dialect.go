package cuda

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// dialect gives CUDA the words of device.Kernel. It includes nothing, since NVRTC comes without headers.
const dialect = `typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
#define KERNEL extern "C" __global__
#define FUNCTION static __device__ inline
#define GLOBAL
#define BLOCKS(name) uchar *const *name
#define BLOCK(name, i) (name[i])
#define INDEX_X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define INDEX_Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define INDEX_Z ((int)(blockIdx.z * blockDim.z + threadIdx.z))
FUNCTION ushort frameloom_half(float value) {
	ushort bits;
	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
	return bits;
}
#define STORE_HALF(block, i, v) (((ushort *)(block))[i] = frameloom_half(v))
#line 1
`

// parameters reads the sizes of a kernel's parameters from its PTX. The driver
// reads as many arguments as there are parameters, whatever it was given.
func parameters(ptx []byte, name string) ([]int, error) {
	_, rest, found := strings.Cut(string(ptx), ".entry "+name+"(")
	if !found {
		return nil, fmt.Errorf("its source has no KERNEL called %s", name)
	}
	list, _, _ := strings.Cut(rest, ")")
	scalar := regexp.MustCompile(`^\s*\.[bfsu](32|64)\s`)
	var sizes []int
	for i, parameter := range strings.Split(list, ".param")[1:] {
		match := scalar.FindStringSubmatch(parameter)
		if match == nil {
			return nil, fmt.Errorf("parameter %d is not a pointer, an int, a uint or a float", i+1)
		}
		bits, _ := strconv.Atoi(match[1])
		sizes = append(sizes, bits/8)
	}
	return sizes, nil
}
