// Package openvino runs models on OpenVINO, whose library it loads at run time.
package openvino

// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

// Load loads the library once, and returns its version.
// FRAMELOOM_OPENVINO names another libopenvino_c.so than the one on the program's library path.
var Load = sync.OnceValues(func() (string, error) {
	library := C.CString(cmp.Or(os.Getenv("FRAMELOOM_OPENVINO"), "libopenvino_c.so.2600"))
	defer C.free(unsafe.Pointer(library))
	var version *C.char
	if err := check(C.fl_ov_load(library, &version)); err != nil {
		return "", fmt.Errorf("cannot load %w", err)
	}
	return C.GoString(version), nil
})

var sourcePlace = regexp.MustCompile(`(Exception from|Check '.*' failed at) \S+:\d+:`)

func check(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(message))
	return errors.New("OpenVINO: " + strings.Join(strings.Fields(sourcePlace.ReplaceAllString(C.GoString(message), "")), " "))
}

// elements is indexed by ov_element_type_e.
var elements = []media.Element{
	1: media.Bool, 3: media.Float16, 4: media.Float32, 5: media.Float64, 7: media.Int8, 9: media.Int32, 10: media.Int64, 16: media.Uint8,
}

// Session is a compiled model.
type Session struct {
	compiled unsafe.Pointer
	outputs  int

	mu     sync.Mutex
	idle   []unsafe.Pointer // requests
	closed bool
}

// Settings say how a model is compiled.
type Settings struct {
	// Device is the ID of one of [Devices]. Without it, the model runs on its callers' threads.
	Device string
	// Precision is "f32", "f16" or "bf16".
	Precision string
	// Calls is how many threads may run it at once, and Outputs how many outputs it has.
	Calls, Outputs int
	// CacheDir, if set, is where its compiled form is kept.
	CacheDir string
}

// NewSession compiles an ONNX model.
func NewSession(model []byte, settings Settings) (*Session, error) {
	if _, err := Load(); err != nil {
		return nil, err
	}
	hint, streams, cache := C.CString(settings.Precision), C.CString(strconv.Itoa(settings.Calls)), C.CString(settings.CacheDir)
	defer C.free(unsafe.Pointer(cache))
	defer C.free(unsafe.Pointer(hint))
	defer C.free(unsafe.Pointer(streams))
	target := C.CString(settings.Device)
	defer C.free(unsafe.Pointer(target))
	var compiled unsafe.Pointer
	if err := check(C.fl_ov_compile((*C.char)(unsafe.Pointer(&model[0])), C.size_t(len(model)), target, hint, streams, cache, &compiled)); err != nil {
		return nil, err
	}
	return &Session{compiled: compiled, outputs: settings.Outputs}, nil
}

// Run returns the outputs in OpenVINO's own memory. The caller releases them.
func (s *Session) Run(host device.Device, inputs []media.Tensor) ([]media.Tensor, error) {
	request, err := s.acquire()
	if err != nil {
		return nil, err
	}
	var users atomic.Int32
	users.Store(1)
	release := func() {
		if users.Add(-1) == 0 {
			s.recycle(request)
		}
	}
	defer release()
	if err := infer(request, inputs); err != nil {
		return nil, err
	}
	results := media.Tensors{List: make([]media.Tensor, s.outputs)}
	for i := range results.List {
		if results.List[i], err = output(request, i, host, release); err != nil {
			results.Release()
			return nil, err
		}
		users.Add(1)
	}
	return results.List, nil
}

func infer(request unsafe.Pointer, inputs []media.Tensor) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	for i, input := range inputs {
		if len(input.Bytes) == 0 || len(input.Shape) == 0 {
			return errors.New("OpenVINO takes no scalar or empty input")
		}
		dims := make([]C.int64_t, len(input.Shape))
		for axis, length := range input.Shape {
			dims[axis] = C.int64_t(length)
		}
		pins.Pin(&input.Bytes[0])
		element := C.int(slices.Index(elements, input.Element))
		if err := check(C.fl_ov_set_input(request, C.size_t(i), element, C.int64_t(len(dims)), &dims[0], unsafe.Pointer(&input.Bytes[0]))); err != nil {
			return err
		}
	}
	return check(C.fl_ov_infer(request))
}

func output(request unsafe.Pointer, index int, host device.Device, release func()) (media.Tensor, error) {
	var (
		element C.int
		rank    C.int64_t
		dims    [C.FL_OV_MAX_RANK]C.int64_t
		data    unsafe.Pointer
	)
	if err := check(C.fl_ov_get_output(request, C.size_t(index), &element, &rank, &dims[0], &data)); err != nil {
		return media.Tensor{}, err
	}
	if int(element) >= len(elements) || elements[element] == "" {
		return media.Tensor{}, fmt.Errorf("outputs of OpenVINO's type %d are not supported", element)
	}
	tensor := media.Tensor{Element: elements[element], Shape: make(media.Shape, rank)}
	for axis := range tensor.Shape {
		tensor.Shape[axis] = int(dims[axis])
	}
	tensor.Memory = device.Borrow(host, unsafe.Slice((*byte)(data), tensor.Shape.Count()*tensor.Element.Size()), release)
	return tensor, nil
}

func (s *Session) acquire() (unsafe.Pointer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var request unsafe.Pointer
	if last := len(s.idle) - 1; last >= 0 {
		request, s.idle = s.idle[last], s.idle[:last]
		return request, nil
	}
	err := check(C.fl_ov_new_request(s.compiled, &request))
	return request, err
}

func (s *Session) recycle(request unsafe.Pointer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		C.fl_ov_free_request(request)
	} else {
		s.idle = append(s.idle, request)
	}
}

// Close frees the session, once no call is running. Outputs stay valid until they are released.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.idle {
		C.fl_ov_free_request(request)
	}
	C.fl_ov_free_compiled(s.compiled)
	s.idle, s.closed = nil, true
	return nil
}
