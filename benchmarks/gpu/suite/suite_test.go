package suite

import (
	"testing"

	"github.com/frameloom/frameloom/internal/devicetest"
)

func TestEveryGPU(t *testing.T) {
	gpus, err := GPUs()
	if err != nil {
		t.Skip(err)
	}
	for _, found := range gpus {
		t.Run(found.Name, func(t *testing.T) {
			t.Log(found.Model)
			dev := devicetest.Open(t, found, 0)
			devicetest.Conformance(t, dev)
			t.Run("tensors", func(t *testing.T) { devicetest.Tensors(t, dev) })
		})
	}
}
