package device

// Kernel is a function for a GPU or an accelerator. Its one source serves CUDA and OpenCL: it is the C that both
// accept, with uchar, ushort and uint, and these words for where they differ:
//
//	KERNEL void name(...)       the function to launch
//	FUNCTION float f(...)       one that it calls
//	GLOBAL uchar *pixels        a pointer into a block: the parameter for a [Memory] or a []byte
//	BLOCKS(planes)              the parameter for a []Memory; a kernel has at most one
//	BLOCK(planes, i)            in the kernel itself, the ith of those, as a GLOBAL uchar *
//	INDEX_X, INDEX_Y, INDEX_Z   the thread's place, an int that may lie past the size that was asked for
//	STORE_HALF(block, i, v)     writes a float as the ith 16-bit float of a block
//
// Declare a kernel once, as a variable: a device compiles it on first use, and knows it again by its address.
type Kernel struct {
	Name, Source string
}

// Launcher is a device that runs kernels. Its work and its copies take effect in the order in which they were begun.
type Launcher interface {
	// Launch starts a thread for each place of a size. An argument is a [Memory] of this device with no Offset, a []Memory
	// (whose Offsets are the kernel's to add), a []byte to be read, an int32, a uint32 or a float32. Blocks must outlast the event.
	Launch(kernel *Kernel, size [3]int, args ...any) (Event, error)
	// MaxBlocks is the most in a []Memory: at least 64.
	MaxBlocks() int
}
