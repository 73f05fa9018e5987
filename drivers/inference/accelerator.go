package inference

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cuda"
	"github.com/frameloom/frameloom/internal/openvino"
	"github.com/frameloom/frameloom/internal/ort"
)

const (
	kindCUDA                 = cuda.Kind
	kindOpenVINO device.Kind = "openvino"
	kindORT      device.Kind = "ort"
)

// Kinds are the kinds of device that models run on.
var Kinds = []device.Kind{device.CPU, kindCUDA, kindOpenVINO, kindORT}

func init() {
	device.Register(device.Driver{Kind: kindOpenVINO, Find: findOpenVINO})
	device.Register(device.Driver{Kind: kindORT, Find: findProviders})
}

// openVINOName calls OpenVINO's first GPU openvino:gpu, whether or not it has others.
func openVINOName(d openvino.Device) string {
	return "openvino:" + strings.TrimSuffix(strings.ToLower(d.ID), ".0")
}

// findOpenVINO lists the CPU, which only serves to try an accelerator's path, if FRAMELOOM_OPENVINO_CPU is set.
// Otherwise a machine with no accelerator would not be told why.
func findOpenVINO() (found []device.Found, err error) {
	all, err := openvino.Devices()
	if err != nil {
		return nil, err
	}
	for _, d := range all {
		if d.ID != "CPU" || os.Getenv("FRAMELOOM_OPENVINO_CPU") != "" {
			found = append(found, device.Found{Name: openVINOName(d), Model: d.Model, Emulated: d.ID == "CPU"})
		}
	}
	if found == nil {
		return nil, errors.New(openvino.WhyNo("GPU") + "; " + openvino.WhyNo("NPU"))
	}
	return found, nil
}

func openVINODevice(name string) (openvino.Device, error) {
	all, err := openvino.Devices()
	if i := slices.IndexFunc(all, func(d openvino.Device) bool { return openVINOName(d) == name }); i >= 0 {
		return all[i], nil
	}
	return openvino.Device{}, errors.Join(fmt.Errorf("OpenVINO has no device %s", name), err)
}

func providerName(provider string) string { return "ort:" + ort.ShortName(provider) }

// findProviders leaves NVIDIA's two to the kind cuda. Azure's computes nothing itself.
func findProviders() (found []device.Found, err error) {
	all, err := ort.Providers()
	for _, provider := range all {
		if provider != ort.CUDA && provider != ort.TensorRT && ort.ShortName(provider) != "azure" {
			found = append(found, device.Found{Name: providerName(provider), Model: "ONNX Runtime's " + provider, Emulated: provider == ort.CPU})
		}
	}
	return found, err
}

// modelOf returns what hardware a device is, as its driver says.
func modelOf(name string) string {
	all, _ := device.Find(device.KindOf(name)) // a device that is not found runs nothing to cache
	if i := slices.IndexFunc(all, func(found device.Found) bool { return found.Name == name }); i >= 0 {
		return all[i].Model
	}
	return name
}

// check says why a variant cannot run on its device.
func (v Variant) check() error {
	kind := device.KindOf(v.Device)
	switch {
	case v.Engine == TensorRT && kind == "":
		_, err := device.Find(kindCUDA)
		if err == nil {
			err = ort.LoadTensorRT()
		}
		if err != nil {
			return fmt.Errorf("engine tensorrt needs a cuda device: %w", err)
		}
		return errors.New("engine tensorrt needs a cuda device, not the CPU")
	case kind == "":
		return nil
	case (v.Engine == OpenVINO) != (kind == kindOpenVINO), v.Engine == TensorRT && kind != kindCUDA:
		return fmt.Errorf("engine %s does not run on devices of the kind %s", v.Engine, kind)
	case v.Engine == TensorRT:
		return ort.LoadTensorRT()
	case kind == kindCUDA:
		return ort.LoadCUDA()
	}
	return nil
}
