package cuda_test

import (
	"slices"
	"testing"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/devicetest"
)

func TestConformanceOnTheStandIn(t *testing.T) { devicetest.Conformance(t, cudatest.Open(t, 0)) }

func TestTensorsOnTheStandIn(t *testing.T) { devicetest.Tensors(t, cudatest.Open(t, 1)) }

func TestNVRTCCompilesOurKernels(t *testing.T) {
	cudatest.Compile(t, slices.Concat(tensor.Kernels, devicetest.Kernels)...)
}
