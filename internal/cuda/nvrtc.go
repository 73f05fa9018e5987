package cuda

// #include <stdlib.h>
// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// CompilerVariable names the variable that gives the path of NVRTC, where the system would not find it.
const CompilerVariable = "FRAMELOOM_NVRTC"

// Target is what code is compiled for.
type Target struct {
	// Architecture is the compute capability times ten, and Driver the newest major version of CUDA that the driver runs.
	Architecture, Driver int
}

type compiler struct {
	table         C.nvrtc_table
	major         int
	architectures []int // ascending
}

var compilers = struct {
	sync.Mutex
	loaded map[string]*compiler
}{loaded: map[string]*compiler{}}

// CheckCompiler returns why kernels cannot be compiled for the target, if they cannot.
func (t Target) CheckCompiler() error {
	_, err := t.compiler()
	return err
}

func (t Target) compiler() (*compiler, error) {
	paths := []string{"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so.13", "/usr/local/cuda/lib64/libnvrtc.so.12"}
	if path := os.Getenv(CompilerVariable); path != "" {
		paths = []string{path}
	}
	var causes []string
	for _, path := range paths {
		c, err := loadCompiler(path)
		switch {
		case err != nil:
			causes = append(causes, err.Error())
		case c.major > t.Driver:
			causes = append(causes, fmt.Sprintf("%s is for CUDA %d, and the driver for %d", path, c.major, t.Driver))
		case c.architectures[0] > t.Architecture:
			causes = append(causes, fmt.Sprintf("%s has dropped GPUs as old as sm_%d", path, t.Architecture))
		default:
			return c, nil
		}
	}
	version := 13
	if t.Driver < 13 || t.Architecture < 75 {
		version = 12
	}
	return nil, fmt.Errorf("CUDA kernels need NVRTC %d: install cuda-nvrtc from NVIDIA or conda-forge, and if the system does not find "+
		"libnvrtc.so.%[1]d, set %s to its path (%s)", version, CompilerVariable, strings.Join(causes, "; "))
}

func loadCompiler(path string) (*compiler, error) {
	compilers.Lock()
	defer compilers.Unlock()
	if c := compilers.loaded[path]; c != nil {
		return c, nil
	}
	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	var (
		table               C.nvrtc_table
		why                 [512]C.char
		major, minor, count C.int
	)
	if C.fl_load_nvrtc(&table, text, &why[0], C.size_t(len(why))) != 0 {
		return nil, errors.New(C.GoString(&why[0]))
	}
	if C.fl_nvrtcVersion(&table, &major, &minor) != 0 || C.fl_nvrtcGetNumSupportedArchs(&table, &count) != 0 || count < 1 {
		return nil, fmt.Errorf("%s does not say what it compiles for", path)
	}
	c, architectures := &compiler{table: table, major: int(major)}, make([]C.int, count)
	if err := c.check(C.fl_nvrtcGetSupportedArchs(&table, &architectures[0])); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, architecture := range architectures {
		c.architectures = append(c.architectures, int(architecture))
	}
	slices.Sort(c.architectures)
	compilers.loaded[path] = c
	return c, nil
}

func (c *compiler) check(result C.nvrtcResult) error {
	if result == 0 {
		return nil
	}
	table := c.table
	return errors.New(C.GoString(C.fl_nvrtcGetErrorString(&table, result)))
}

// Program is a compiled kernel.
type Program struct {
	Name string
	// Image is a cubin or, for a GPU that the compiler does not know, PTX that the driver finishes.
	Image []byte
	// Parameters is the size of each in bytes.
	Parameters []int
}

// Compile compiles the kernel of a name, from source in the dialect of device.Kernel. It needs no driver.
func (t Target) Compile(name, source string) (*Program, error) {
	c, err := t.compiler()
	if err != nil {
		return nil, err
	}
	option := fmt.Sprintf("--gpu-architecture=sm_%d", t.Architecture)
	at, known := slices.BinarySearch(c.architectures, t.Architecture)
	if !known {
		option = fmt.Sprintf("--gpu-architecture=compute_%d", c.architectures[at-1])
	}
	cName, cSource, cOption := C.CString(name), C.CString(dialect+source), C.CString(option)
	defer C.free(unsafe.Pointer(cName))
	defer C.free(unsafe.Pointer(cSource))
	defer C.free(unsafe.Pointer(cOption))

	table := c.table
	var handle C.nvrtcProgram
	if err := c.check(C.fl_nvrtcCreateProgram(&table, &handle, cSource, cName, 0, nil, nil)); err != nil {
		return nil, err
	}
	defer C.fl_nvrtcDestroyProgram(&table, &handle)
	if err := c.check(C.fl_nvrtcCompileProgram(&table, handle, 1, &cOption)); err != nil {
		log, _ := c.read( // the error stands without it
			func(size *C.size_t) C.nvrtcResult { return C.fl_nvrtcGetProgramLogSize(&table, handle, size) },
			func(to *C.char) C.nvrtcResult { return C.fl_nvrtcGetProgramLog(&table, handle, to) })
		return nil, fmt.Errorf("%w: %s", err, strings.Trim(string(log), "\x00\n"))
	}
	program := &Program{Name: name}
	if program.Image, err = c.read(
		func(size *C.size_t) C.nvrtcResult { return C.fl_nvrtcGetPTXSize(&table, handle, size) },
		func(to *C.char) C.nvrtcResult { return C.fl_nvrtcGetPTX(&table, handle, to) }); err != nil {
		return nil, err
	}
	if program.Parameters, err = parameters(program.Image, name); err == nil && known {
		program.Image, err = c.read(
			func(size *C.size_t) C.nvrtcResult { return C.fl_nvrtcGetCUBINSize(&table, handle, size) },
			func(to *C.char) C.nvrtcResult { return C.fl_nvrtcGetCUBIN(&table, handle, to) })
	}
	if err != nil {
		return nil, err
	}
	return program, nil
}

// read returns one of a program's outputs, with a zero after it.
func (c *compiler) read(measure func(*C.size_t) C.nvrtcResult, fill func(*C.char) C.nvrtcResult) ([]byte, error) {
	var size C.size_t
	if err := c.check(measure(&size)); err != nil {
		return nil, err
	}
	output := make([]byte, size+1)
	return output, c.check(fill((*C.char)(unsafe.Pointer(&output[0]))))
}
