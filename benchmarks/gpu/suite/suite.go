// Package suite finds the GPUs that `make test-gpu` checks and times. Its test is the check.
package suite

import (
	"errors"
	"fmt"
	"os"

	"github.com/frameloom/frameloom/device"
	_ "github.com/frameloom/frameloom/device/cuda"   // the driver
	_ "github.com/frameloom/frameloom/device/opencl" // the driver
)

// GPUs returns the CUDA and OpenCL devices, or why there are none.
// Those that are only the CPU count if FRAMELOOM_EMULATED is 1.
func GPUs() (gpus []device.Found, _ error) {
	causes := []error{errors.New("there is no GPU here")}
	for _, kind := range device.Kinds() {
		all, err := device.Find(kind)
		if err != nil {
			causes = append(causes, fmt.Errorf("  %s: %w", kind, err))
		}
		for _, found := range all {
			if found.Emulated && os.Getenv("FRAMELOOM_EMULATED") != "1" {
				causes = append(causes, fmt.Errorf("  %s: it is only the CPU (FRAMELOOM_EMULATED=1 takes it all the same)", found.Name))
			} else {
				gpus = append(gpus, found)
			}
		}
	}
	if gpus == nil {
		return nil, errors.Join(causes...)
	}
	return gpus, nil
}
