package opencl_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/devicetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) { devicetest.Conformance(t, devicetest.OpenCL(t)) }

func TestTensors(t *testing.T) { devicetest.Tensors(t, devicetest.OpenCL(t)) }

func alloc(t *testing.T, dev device.Device) device.Memory {
	t.Helper()
	block, err := dev.Alloc(4)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(block.Release)
	return block
}

func TestTwoDevicesAreEmulatedAndApart(t *testing.T) {
	first := devicetest.OpenCL(t)
	found, _ := device.Find("opencl")
	if len(found) != 2 || found[1].Name != "opencl:1" || !found[1].Emulated || found[1].Memory <= 0 {
		t.Fatalf("found %+v", found)
	}
	second := devicetest.Open(t, found[1], 0)
	if _, err := second.Copy(alloc(t, second), alloc(t, first)); err == nil {
		t.Error("a device copied another's block")
	}
}

func TestWaitIsCancelledAndCloseIsNot(t *testing.T) {
	dev := devicetest.OpenCL(t)
	slow := &device.Kernel{Name: "slow", Source: `KERNEL void slow(GLOBAL volatile uint *n) { for (int i = 0; INDEX_X == 0 && i < 100000000; i++) *n = *n * 3 + 1; }`}
	block := alloc(t, dev)
	event, err := dev.(device.Launcher).Launch(slow, [3]int{1, 1, 1}, block)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := event.Wait(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	if err := errors.Join(dev.(io.Closer).Close(), event.Wait(t.Context())); err != nil {
		t.Error(err)
	}
	_, allocating := dev.Alloc(1)
	_, copying := dev.Copy(block, device.Memory{Size: 4, Bytes: make([]byte, 4)})
	_, launching := dev.(device.Launcher).Launch(slow, [3]int{1, 1, 1}, block)
	if allocating == nil || copying == nil || launching == nil {
		t.Errorf("after Close: %v, %v, %v", allocating, copying, launching)
	}
}

// A driver's compiler may install signal handlers of its own, and the engine relies on Go's.
func TestSignalsStillReachGo(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	dev := devicetest.OpenCL(t)
	fresh := &device.Kernel{Name: "fresh", Source: fmt.Sprintf("KERNEL void fresh(GLOBAL uint *n) { *n = %d; }", os.Getpid())}
	if err := devicetest.Await(dev.(device.Launcher).Launch(fresh, [3]int{1, 1, 1}, alloc(t, dev))); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(os.Getpid(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	<-ctx.Done()
	defer func() {
		if recover() == nil {
			t.Error("a nil pointer did not panic")
		}
	}()
	var nowhere *device.Memory
	nowhere.Release()
}
