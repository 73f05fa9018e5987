package ort

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The providers that are treated apart from the rest.
const (
	CPU      = "CPUExecutionProvider"
	CUDA     = "CUDAExecutionProvider"
	TensorRT = "TensorrtExecutionProvider"
)

// Provider is a back end of the runtime, with its own options.
type Provider struct {
	Name    string
	Options map[string]string
}

// ShortName gives a provider's name as one word in lower case, such as cuda.
func ShortName(provider string) string {
	return strings.ToLower(strings.TrimSuffix(provider, "ExecutionProvider"))
}

// Providers returns those that the library was built with, the best first.
func Providers() ([]string, error) {
	l, err := load()
	return slices.Clone(l.providers), err
}

// LoadCUDA and LoadTensorRT load the libraries that those providers need, or say exactly what is missing.
var (
	// The CUDA provider opens cuDNN and cuFFT only at the first layer that needs them.
	LoadCUDA = sync.OnceValue(func() error {
		if err := loadNeeds(CUDA, "make gpu-runtime", "libcudnn.so.9"); err != nil {
			return err
		}
		_ = preload("libcufft.so.12") // few models need it
		// To check this option the provider asks the driver for its GPUs, which fails if that is too old.
		if err := tryProvider(Provider{CUDA, map[string]string{"device_id": "0"}}); err != nil {
			return fmt.Errorf("%s does not start, which takes NVIDIA's driver 580 or later: %w", CUDA, err)
		}
		return nil
	})
	LoadTensorRT = sync.OnceValue(func() error {
		if err := LoadCUDA(); err != nil {
			return err
		}
		return loadNeeds(TensorRT, "make gpu-runtime ARGS=--tensorrt")
	})
)

// loadNeeds loads what a provider's library is linked to. That does not search the program's library path, but takes what is loaded.
func loadNeeds(provider, remedy string, more ...string) error {
	l, err := load()
	if err != nil {
		return err
	}
	if !slices.Contains(l.providers, provider) {
		return fmt.Errorf("the ONNX Runtime in %s has no %s; install the GPU build with: %s", l.path, provider, remedy)
	}
	needs, err := linkedTo(filepath.Join(filepath.Dir(l.path), "libonnxruntime_providers_"+ShortName(provider)+".so"))
	if err != nil {
		return fmt.Errorf("cannot read ONNX Runtime's %s (%w); install it with: %s", provider, err, remedy)
	}
	const driver = "libcuda.so.1"
	if err := preload(driver); err != nil {
		return fmt.Errorf("ONNX Runtime's %s needs NVIDIA's driver, which does not load: %w", provider, err)
	}
	var causes []string
	for _, name := range append(needs, more...) {
		if err := preload(name); err != nil {
			causes = append(causes, err.Error())
		}
	}
	if causes != nil {
		return fmt.Errorf("ONNX Runtime's %s needs libraries that do not load (%s); install them with: %s", provider, strings.Join(causes, "; "), remedy)
	}
	return nil
}

func linkedTo(path string) ([]string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ImportedLibraries()
}
