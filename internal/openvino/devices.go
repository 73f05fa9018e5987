package openvino

// #include "api.h"
import "C"

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"
)

// Device is one that OpenVINO can compile for.
type Device struct {
	// ID is OpenVINO's, such as NPU or GPU.1. Model is for people.
	ID, Model string
}

// Devices returns those that work here, the CPU among them. It loads every plug-in.
var Devices = sync.OnceValues(func() (all []Device, err error) {
	if _, err := Load(); err != nil {
		return nil, err
	}
	var (
		names **C.char
		count C.size_t
	)
	if err := check(C.fl_ov_devices(&names, &count)); err != nil {
		return nil, err
	}
	for _, name := range unsafe.Slice(names, count) {
		id := C.GoString(name)
		model, err := property(id, "FULL_DEVICE_NAME")
		if err != nil {
			model = id
		}
		all = append(all, Device{id, strings.TrimSpace(model)})
	}
	return all, nil
})

func property(id, key string) (string, error) {
	device, name := C.CString(id), C.CString(key)
	defer C.free(unsafe.Pointer(device))
	defer C.free(unsafe.Pointer(name))
	var value *C.char
	err := check(C.fl_ov_property(device, name, &value))
	defer C.free(unsafe.Pointer(value))
	return C.GoString(value), err
}

// WhyNo says why [Devices] has no GPU or no NPU, and what to install.
func WhyNo(id string) string {
	if _, err := property(id, "AVAILABLE_DEVICES"); err != nil && strings.Contains(err.Error(), "not registered") {
		return fmt.Sprintf("this OpenVINO has no %s plug-in (conda-forge's libopenvino-intel-%s-plugin)", id, strings.ToLower(id))
	}
	driver := "intel-opencl-icd"
	if id == "NPU" {
		driver = "Intel's linux-npu-driver and Level Zero"
	}
	return fmt.Sprintf("OpenVINO finds no Intel %s (one needs %s, and the user in the group render)", id, driver)
}
