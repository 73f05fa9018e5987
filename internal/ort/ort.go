// Package ort runs models on ONNX Runtime, whose library it loads at run time.
package ort

// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unsafe"
)

// gpuLibrary is the name under which scripts/gpu-runtime.sh puts the GPU build on the program's library path.
const gpuLibrary = "libonnxruntime-gpu.so"

type library struct {
	version, path string
	providers     []string
}

var load = sync.OnceValues(func() (library, error) {
	// The library reports to Microsoft unless this is set when it loads; its API call comes too late.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return library{}, err
	}
	name := os.Getenv("FRAMELOOM_ONNXRUNTIME")
	if name == "" {
		if name = gpuLibrary; preload(name) != nil {
			name = "libonnxruntime.so"
		}
	}
	var (
		kept          texts
		version, path *C.char
		providers     **C.char
		count         C.int
	)
	defer kept.free()
	if err := take(C.fl_ort_load(kept.add(name), &version, &path, &providers, &count)); err != nil {
		return library{}, fmt.Errorf("cannot load ONNX Runtime from %s: %w", name, err)
	}
	l := library{version: C.GoString(version), path: C.GoString(path)}
	for _, provider := range unsafe.Slice(providers, count) {
		l.providers = append(l.providers, C.GoString(provider))
	}
	return l, nil
})

// Load loads the library once, and returns its version. That is the one that FRAMELOOM_ONNXRUNTIME
// names, else the GPU build if it is installed, else the libonnxruntime.so on the program's library path.
func Load() (string, error) {
	l, err := load()
	return l.version, err
}

// preload loads a library for good, looking on the program's library path.
func preload(name string) error {
	var kept texts
	defer kept.free()
	return take(C.fl_ort_preload(kept.add(name)))
}

// texts is C strings that are freed together.
type texts []*C.char

func (t *texts) add(text string) *C.char {
	*t = append(*t, C.CString(text))
	return (*t)[len(*t)-1]
}

func (t *texts) array() C.fl_ort_texts { return unsafe.SliceData(*t) }

func (t *texts) free() {
	for _, text := range *t {
		C.free(unsafe.Pointer(text))
	}
	*t = nil
}

// Its errors name the C++ source file and function, which mean nothing to a user.
var sourcePlace = regexp.MustCompile(`\S+\.(cc|h):\d+ [^()]*\([^()]*(\([^()]*\)[^()]*)*\)( const)? ` +
	`|\[with [^\]]*\] |\[ONNXRuntimeError\] : \d+ : \w+ : | ; GPU=-?\d+ ; hostname=.*`)

// take makes an error of a message, and frees that.
func take(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(message))
	return errors.New(strings.Join(strings.Fields(sourcePlace.ReplaceAllString(C.GoString(message), "")), " "))
}

func check(message *C.char) error {
	if err := take(message); err != nil {
		return fmt.Errorf("ONNX Runtime: %w", err)
	}
	return nil
}
