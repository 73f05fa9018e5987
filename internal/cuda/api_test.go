package cuda_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/cuda"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/fixture"
)

func TestDeclarationsMatchTheVendorsHeaders(t *testing.T) {
	fixture.Read(t, "testdata/declarations.c") // so that a change to it is not answered from the cache
	fixture.Output(t, "cc", "-fsyntax-only", "-Werror", "-I", filepath.Join(cudatest.Toolkit(t), "include"), "testdata/declarations.c")
}

const source = `KERNEL void scale(GLOBAL uchar *out, BLOCKS(in), int n, float by) {
	if (INDEX_X < n) STORE_HALF(out, INDEX_X, BLOCK(in, INDEX_Z)[INDEX_Y] * by);
}`

func TestCompileGivesACubinOrElsePTX(t *testing.T) {
	cudatest.UseNVRTC(t)
	for architecture, want := range map[int]string{75: "\x7fELF", 120: "\x7fELF", 76: ".target sm_75", 990: ".target sm_1"} {
		program, err := cuda.Target{Architecture: architecture, Driver: 13}.Compile("scale", source)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Contains(program.Image, []byte(want)) || !slices.Equal(program.Parameters, []int{8, 8, 4, 4}) {
			t.Errorf("sm_%d: parameters %v, and an image that should hold %q: %.300q", architecture, program.Parameters, want, program.Image)
		}
	}
}

func TestCompileNamesTheCause(t *testing.T) {
	cudatest.UseNVRTC(t)
	usual := cuda.Target{Architecture: 86, Driver: 13}
	refused := func(target cuda.Target, source string, wants ...string) {
		t.Helper()
		_, err := target.Compile("scale", source)
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	refused(usual, "\nKERNEL void scale() { oops; }", "NVRTC_ERROR_COMPILATION", "scale(2)", "oops")
	refused(usual, "KERNEL void other() {}", "no KERNEL called scale")
	refused(usual, "struct Pair { int a, b; }; KERNEL void scale(int n, Pair p) {}", "parameter 2")
	refused(cuda.Target{Architecture: 61, Driver: 13}, source, "need NVRTC 12", "sm_61")
	refused(cuda.Target{Architecture: 86, Driver: 12}, source, "need NVRTC 12", "the driver for 12")
	t.Setenv(cuda.CompilerVariable, filepath.Join(t.TempDir(), "absent.so"))
	refused(usual, source, "need NVRTC 13", "install cuda-nvrtc", "absent.so")
}
