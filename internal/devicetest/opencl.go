// Package devicetest has a real second device for tests, and the suites that every device which runs kernels must pass.
// It needs neither OpenCV nor FFmpeg.
package devicetest

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	_ "github.com/frameloom/frameloom/device/opencl" // the driver
	"github.com/frameloom/frameloom/internal/fixture"
)

// usePoCL points OpenCL at the PoCL of .native/devices alone, and reports whether that is installed.
var usePoCL = sync.OnceValue(func() bool {
	root := filepath.Join(fixture.Root(), ".native", "devices")
	vendors := filepath.Join(root, "etc", "OpenCL", "vendors")
	if _, err := os.Stat(filepath.Join(vendors, "pocl.icd")); err != nil {
		return false
	}
	os.Setenv("OCL_ICD_VENDORS", vendors)
	os.Setenv("POCL_DEVICES", "cpu cpu")
	os.Setenv("POCL_CACHE_DIR", filepath.Join(root, "cache"))
	return true
})

// OpenCL makes opencl:0 and opencl:1 two devices of PoCL, for this process and its children, and returns the first, open until
// the test ends. Call it before anything in the process looks for OpenCL devices, since that happens once.
func OpenCL(t testing.TB) device.Device {
	t.Helper()
	if !usePoCL() {
		fixture.Missing(t, "PoCL (make test installs it)")
	}
	found, err := device.Find("opencl")
	if err != nil {
		t.Fatal(err)
	}
	return Open(t, found[0], 0)
}

// Open opens a device until the test ends, when none of its memory may be in use.
func Open(t testing.TB, found device.Found, budget int64) device.Device {
	t.Helper()
	dev, err := found.Open(device.Settings{Host: cpu.New(), Budget: budget})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if held := dev.InUse(); held != 0 {
			t.Errorf("%d bytes of %s are still in use", held, dev.Name())
		}
		if closer, ok := dev.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				t.Error(err)
			}
		}
	})
	return dev
}
