package cudatest

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/cuda"
	"github.com/frameloom/frameloom/internal/fixture"
)

func installed() string { return filepath.Join(fixture.Root(), ".native", "devices") }

// Toolkit returns the folder that holds NVIDIA's include and lib.
func Toolkit(t testing.TB) string {
	t.Helper()
	if toolkit() == "" {
		fixture.Missing(t, "NVRTC and the CUDA headers (make test installs them)")
	}
	return toolkit()
}

var toolkit = sync.OnceValue(func() string {
	found, _ := filepath.Glob(filepath.Join(installed(), "targets", "*", "include", "nvrtc.h"))
	if found == nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(found[0]))
})

// UseNVRTC has the toolkit's compiler used until the test ends.
func UseNVRTC(t testing.TB) {
	t.Helper()
	t.Setenv(cuda.CompilerVariable, filepath.Join(Toolkit(t), "lib", "libnvrtc.so"))
}

// Compile checks that the real NVRTC accepts kernels for its oldest GPU, a new one, and one that it does not know.
func Compile(t *testing.T, kernels ...*device.Kernel) {
	t.Helper()
	UseNVRTC(t)
	for _, kernel := range kernels {
		for _, architecture := range []int{75, 120, 990} {
			if _, err := (cuda.Target{Architecture: architecture, Driver: 13}).Compile(kernel.Name, kernel.Source); err != nil {
				t.Errorf("compiling %s for sm_%d: %v", kernel.Name, architecture, err)
			}
		}
	}
}

//go:embed testdata
var sources embed.FS

const decodingLibrary = "libnvcuvid.so.1"

// build returns the path of the stand-in, which is kept until its source changes.
func build() (string, error) {
	files, _ := fs.Sub(sources, "testdata")
	names, _ := fs.Glob(files, "*")
	hash := sha256.New()
	for _, name := range names {
		content, _ := fs.ReadFile(files, name)
		hash.Write(content)
	}
	folder := filepath.Join(installed(), fmt.Sprintf("standin-%x", hash.Sum(nil)[:8]))
	library := filepath.Join(folder, "libcuda.so.1")
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	draft, err := os.MkdirTemp(installed(), "draft")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := os.CopyFS(draft, files); err != nil {
		return "", err
	}
	lib := filepath.Join(toolkit(), "lib")
	for _, arguments := range [][]string{
		{"-I", filepath.Join(toolkit(), "include"), "driver.cc", "kernels.cc", "nvdec.cc", "unused.cc",
			"-o", "libcuda.so.1", "-Wl,-soname,libcuda.so.1,-rpath," + lib, "-L", lib, "-lnvrtc", "-ldl"},
		// This is only a name: a look-up in it goes on to the library that it needs.
		{"-o", decodingLibrary, "-Wl,-soname," + decodingLibrary, "./libcuda.so.1"},
	} {
		command := exec.Command("c++", append([]string{"-std=c++17", "-shared", "-fPIC", "-Wl,--no-as-needed"}, arguments...)...)
		command.Dir = draft
		if out, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building the stand-in driver: %w\n%s", err, out)
		}
	}
	_ = os.Rename(draft, folder) // another process may have been first; loading tells
	return library, nil
}
