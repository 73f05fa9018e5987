// Package cudatest loads a stand-in for NVIDIA's driver: two GPUs of 1 GiB, whose addresses are the host's own.
//
// It is strict. It defers work until that is waited for and then does it in the worst order allowed, and it reports a
// missing context, a copy out of bounds, a double free and a leak. Kernels go through the real NVRTC, but what runs is
// their source as the host's C++ compiler builds it. It has what device/cuda and FFmpeg's NVDEC call, and is no use to ONNX Runtime.
//
// Its NVDEC takes 4:2:0 and 4:4:4 of 48 to 4096 pixels a side, and decodes nothing: see [Sample].
package cudatest

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

static void *library;
static int load(const char *path, const char *decoding) {
	library = dlopen(path, RTLD_NOW);
	return library && library == dlopen("libcuda.so.1", RTLD_NOW) && dlopen(decoding, RTLD_NOW);
}
static void hold(int held) { ((void (*)(int))dlsym(library, "standin_hold"))(held); }
static long calls(const char *name) { return ((long (*)(const char *))dlsym(library, "standin_calls"))(name); }
static void fail(const char *name, long nth, int result) { ((void (*)(const char *, long, int))dlsym(library, "standin_fail"))(name, nth, result); }
static void fill(uintptr_t stream, uintptr_t address, size_t size, int value) {
	((void (*)(uintptr_t, uintptr_t, size_t, int))dlsym(library, "standin_fill"))(stream, address, size, value);
}
static char *report(void) { return ((char *(*)(void))dlsym(library, "standin_report"))(); }
*/
import "C"

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"github.com/frameloom/frameloom/device/cuda"
	binding "github.com/frameloom/frameloom/internal/cuda"
	"github.com/frameloom/frameloom/internal/devicetest"
)

var load = sync.OnceValues(func() (string, error) {
	library, err := build()
	if err != nil {
		return "", err
	}
	path, decoding := C.CString(library), C.CString(filepath.Join(filepath.Dir(library), decodingLibrary))
	defer C.free(unsafe.Pointer(decoding))
	defer C.free(unsafe.Pointer(path))
	if C.load(path, decoding) == 0 {
		return "", fmt.Errorf("%s does not load, or a real driver was loaded first", library)
	}
	return library, nil
})

// Load makes the stand-in this process's driver for good, and fails the test if it has been misused, or anything is
// left on it, when the test ends. So such tests cannot be parallel. device.Find looks only once, so call Load before that does.
func Load(t testing.TB) {
	t.Helper()
	Toolkit(t)
	library, err := load()
	if err != nil {
		t.Fatal(err)
	}
	if os.Getenv(binding.CompilerVariable) == library {
		return // this test, or its parent, checks already
	}
	t.Setenv(binding.CompilerVariable, library)
	t.Cleanup(func() {
		report := C.report()
		defer C.free(unsafe.Pointer(report))
		if text := C.GoString(report); text != "" {
			t.Errorf("the stand-in driver reports:\n%s", text)
		}
	})
}

// Open calls [Load], and returns GPU 0 or 1, open until the test ends.
func Open(t testing.TB, ordinal int) *cuda.Device {
	t.Helper()
	Load(t)
	found, err := cuda.Find()
	if err != nil {
		t.Fatal(err)
	}
	return devicetest.Open(t, found[ordinal], 0).(*cuda.Device)
}

// Hold stops all work from happening until resume is called, or the test ends.
func Hold(t testing.TB) (resume func()) {
	C.hold(1)
	resume = func() { C.hold(0) }
	t.Cleanup(resume)
	return resume
}

// Fail makes the nth call from now of a symbol, such as cuMemAlloc_v2, return a CUresult.
func Fail(symbol string, nth, result int) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	C.fail(name, C.long(nth), C.int(result))
}

// LackSymbol has FFmpeg miss one of the driver's symbols when it next loads them.
func LackSymbol() { Fail("dlsym", 1, 1) }

// Sample is what NVDEC gives at a place in component 0, 1 or 2 of a picture. A decoder numbers its pictures from 0 as it is given them.
func Sample(picture, component, x, y, depth int) int {
	return (x + 3*y + 61*component + 17*picture) % (1<<depth - 5)
}

// Calls is the number of times that a symbol has been called.
func Calls(symbol string) int {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return int(C.calls(name))
}

// Crossed is the number of bytes that have been copied between the host and a GPU.
func Crossed() int { return Calls("bytes crossed") }

// Fill gives a stream the work of setting some bytes, as a library would.
func Fill(stream, address uintptr, size int, value byte) {
	C.fill(C.uintptr_t(stream), C.uintptr_t(address), C.size_t(size), C.int(value))
}
