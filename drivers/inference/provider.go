package inference

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cuda"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/ort"
)

// ortSettings has ONNX Runtime run a variant on its device.
func (m *Model) ortSettings(variant Variant, inputs []onnx.Value) (ort.Settings, error) {
	settings := ort.Settings{Dir: filepath.Dir(m.Path)}
	if err := variant.check(); err != nil || variant.Device == "" {
		return settings, err
	}
	if device.KindOf(variant.Device) == kindCUDA {
		return m.cudaSettings(settings, variant, inputs)
	}
	all, err := ort.Providers()
	for _, provider := range all {
		if providerName(provider) == variant.Device {
			settings.Providers = []ort.Provider{{Name: provider}}
		}
	}
	if err == nil && settings.Providers == nil {
		err = fmt.Errorf("ONNX Runtime has no provider for %s", variant.Device)
	}
	return settings, err
}

// cudaSettings shares a GPU's memory with the runtime, which works in the same primary context.
func (m *Model) cudaSettings(settings ort.Settings, variant Variant, inputs []onnx.Value) (ort.Settings, error) {
	id := strings.TrimPrefix(variant.Device, "cuda:")
	ordinal, err := strconv.Atoi(id)
	if err != nil {
		return settings, fmt.Errorf("%s is not the name of a GPU", variant.Device)
	}
	settings.Memory = ort.Memory{Name: "Cuda", Ordinal: ordinal, Address: cuda.Address}
	if variant.Engine == TensorRT {
		dir, err := m.engineFolder(variant, inputs)
		if err == nil {
			err = os.MkdirAll(dir, 0o755)
		}
		if err != nil {
			return settings, fmt.Errorf("cannot keep TensorRT's engines (FRAMELOOM_CACHE names another folder): %w", err)
		}
		settings.Providers = []ort.Provider{{Name: ort.TensorRT, Options: map[string]string{
			"device_id": id, "trt_engine_cache_enable": "1", "trt_engine_cache_path": dir,
			"trt_fp16_enable": strconv.FormatBool(variant.Precision == F16),
		}}}
	}
	settings.Providers = append(settings.Providers, ort.Provider{Name: ort.CUDA, Options: map[string]string{
		"device_id": id,
		// By default it rounds 32-bit values to 19, times every algorithm for each new shape, and doubles its memory.
		"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested",
	}})
	return settings, nil
}

// engineFolder is where TensorRT keeps what it builds. The runtime names those
// files by the layers alone, so other weights must have another folder.
func (m *Model) engineFolder(variant Variant, inputs []onnx.Value) (string, error) {
	return CachePath("tensorrt", m.Identity(variant), inputs)
}
