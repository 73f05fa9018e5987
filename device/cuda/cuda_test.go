package cuda_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cuda"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
)

const outOfMemory, launchFailed = 2, 719

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var increase = &device.Kernel{Name: "increase", Source: `KERNEL void increase(GLOBAL uchar *p, int n, GLOBAL const uchar *by) {
	if (INDEX_X < n) p[INDEX_X] += by[0];
}`}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func host(bytes []byte) device.Memory { return device.Memory{Size: len(bytes), Bytes: bytes} }

func keep(t *testing.T, alloc func(int) (device.Memory, error), size int) device.Memory {
	block := must(alloc(size))
	t.Cleanup(block.Release)
	return block
}

func await(t *testing.T, event device.Event, want []byte, got []byte) {
	t.Helper()
	if err := event.Wait(t.Context()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v and %v..., want %v...", err, got[:4], want[:4])
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestFindStartsNoGPU(t *testing.T) {
	cudatest.Load(t)
	before := cudatest.Calls("cuDevicePrimaryCtxRetain")
	found := must(cuda.Find())
	if len(found) != 2 || found[1].Name != "cuda:1" || found[1].Model != "Stand-in" || found[1].Memory != 1<<30 {
		t.Errorf("found %+v", found)
	}
	if err := device.CheckKernels("cuda:1"); err != nil {
		t.Error(err)
	}
	if cudatest.Calls("cuDevicePrimaryCtxRetain") != before {
		t.Error("a context was made")
	}
}

func TestEachBlockKeepsItsOrder(t *testing.T) {
	dev := cudatest.Open(t, 0)
	a, b, pinned := keep(t, dev.Alloc, 100), keep(t, dev.Alloc, 100), keep(t, dev.AllocPinned, 100)
	got := make([]byte, 100)
	resume := cudatest.Hold(t)
	must(dev.Copy(a, host(bytes.Repeat([]byte{1}, 100))))
	must(dev.Launch(increase, [3]int{100, 1, 1}, a, int32(100), []byte{2}))
	must(dev.Copy(pinned, a))
	must(dev.Copy(b, pinned))
	must(dev.Launch(increase, [3]int{100, 1, 1}, b, int32(100), []byte{4}))
	event := must(dev.Copy(host(got), b))
	must(dev.Copy(b, host(make([]byte, 100))))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := event.Wait(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	resume()
	await(t, event, bytes.Repeat([]byte{7}, 100), got)
}

func TestCopiesOfOtherBlocksDoNotWaitForKernels(t *testing.T) {
	dev := cudatest.Open(t, 0)
	a, b, c := keep(t, dev.Alloc, 8), keep(t, dev.Alloc, 8), keep(t, dev.Alloc, 8)
	cudatest.Hold(t)
	before := cudatest.Calls("cuStreamWaitEvent")
	must(dev.Launch(increase, [3]int{8, 1, 1}, a, int32(8), []byte{1}))
	must(dev.Copy(b, host(make([]byte, 8))))
	must(dev.Copy(host(make([]byte, 8)), c))
	if waits := cudatest.Calls("cuStreamWaitEvent") - before; waits != 0 {
		t.Errorf("streams waited for each other %d times", waits)
	}
}

func TestALibrarysWorkKeepsItsPlace(t *testing.T) {
	dev := cudatest.Open(t, 1)
	block, got := keep(t, dev.Alloc, 4), make([]byte, 4)
	resume := cudatest.Hold(t)
	must(dev.Copy(block, host([]byte{1, 2, 3, 4})))
	cudatest.Fill(dev.Stream(), cuda.Address(block.Part(1, 2)), 2, 9)
	event := must(dev.Copy(host(got), block))
	resume()
	await(t, event, []byte{1, 9, 9, 4}, got)
	if err := must(dev.Record()).Wait(t.Context()); err != nil || dev.Ordinal() != 1 || cuda.Address(host(got)) != 0 {
		t.Errorf("%v, ordinal %d, and address %d for the host", err, dev.Ordinal(), cuda.Address(host(got)))
	}
}

func TestPinnedMemoryIsNotStaged(t *testing.T) {
	dev := cudatest.Open(t, 0)
	block, pinned := keep(t, dev.Alloc, 9<<20), keep(t, dev.AllocPinned, 9<<20)
	before := cudatest.Calls("cuMemcpyAsync")
	must(dev.Copy(block, pinned))
	if copies := cudatest.Calls("cuMemcpyAsync") - before; copies != 1 || pinned.Device.Kind() != device.CPU {
		t.Errorf("%d copies from memory on %s", copies, pinned.Device.Name())
	}
}

func TestManyGoroutinesShareTwoGPUs(t *testing.T) {
	devs := []*cuda.Device{cudatest.Open(t, 0), cudatest.Open(t, 1)}
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			dev := devs[i%2]
			for _, size := range []int{5, 4097, 2 << 20, 5<<20 + 3} {
				want, between, got := make([]byte, size), make([]byte, size), make([]byte, size)
				_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(want)
				a, b := must(dev.Alloc(size)), must(dev.Alloc(size+7))
				must(dev.Copy(a, host(want)))
				must(dev.Copy(host(between), a))
				must(dev.Copy(b.Part(7, size), host(between)))
				await(t, must(dev.Copy(host(got), b.Part(7, size))), want, got)
				a.Release()
				b.Release()
			}
		})
	}
	group.Wait()
}

func TestAFullGPUGivesUpIdleBlocksAndThenFails(t *testing.T) {
	dev := cudatest.Open(t, 0)
	idle := must(dev.Alloc(600 << 20))
	idle.Release()
	keep(t, dev.Alloc, 700<<20)
	_, err := dev.Alloc(600 << 20)
	if refused(t, err, "CUDA_ERROR_OUT_OF_MEMORY"); !errors.Is(err, device.ErrFull) {
		t.Errorf("%v is not ErrFull", err)
	}
}

func TestEachFailureOfTheDriverIsAnErrorAndLeaksNothing(t *testing.T) {
	for symbol, nth := range map[string]int{
		"cuDevicePrimaryCtxRetain": 1, "cuStreamCreate": 2, "cuMemAlloc_v2": 2, "cuMemHostAlloc": 1, "cuMemcpyAsync": 2, "cuEventCreate": 1,
		"cuEventRecord": 2, "cuEventSynchronize": 1, "cuModuleLoadData": 1, "cuModuleGetFunction": 1, "cuFuncGetAttribute": 1, "cuLaunchKernel": 1,
	} {
		t.Run(symbol, func(t *testing.T) {
			cudatest.Load(t)
			cudatest.Fail(symbol, nth, launchFailed)
			refused(t, exercise(t.Context()), "CUDA_ERROR_LAUNCH_FAILED")
			if err := exercise(t.Context()); err != nil {
				t.Errorf("afterwards: %v", err)
			}
		})
	}
}

func exercise(ctx context.Context) (err error) {
	opened, err := must(cuda.Find())[0].Open(device.Settings{})
	if err != nil {
		return err
	}
	dev := opened.(*cuda.Device)
	defer func() { err = errors.Join(err, dev.Close()) }()
	block := must(dev.Alloc(5 << 20))
	defer block.Release()
	wait := func(event device.Event, err error) error {
		if err != nil {
			return err
		}
		return event.Wait(ctx)
	}
	return errors.Join(wait(dev.Copy(host(make([]byte, block.Size)), block)), wait(dev.Launch(increase, [3]int{9, 1, 1}, block, int32(9), []byte{1})))
}

func TestBadCallsAreRefused(t *testing.T) {
	dev, other := cudatest.Open(t, 0), cudatest.Open(t, 1)
	block, foreign := keep(t, dev.Alloc, 8), keep(t, other.Alloc, 8)
	launch := func(size [3]int, args ...any) error { _, err := dev.Launch(increase, size, args...); return err }
	one := [3]int{1, 1, 1}
	refused(t, launch(one, block), "takes 3 arguments, not 1")
	refused(t, launch(one, int32(1), int32(1), block), "argument 1: a int32 does not suit")
	refused(t, launch(one, block, 1, block), "cannot take a int")
	refused(t, launch(one, foreign, int32(1), block), "not on this device")
	refused(t, launch(one, block.Part(1, 1), int32(1), block), "Offset")
	refused(t, launch([3]int{-1, 1, 1}, block, int32(1), block), "not a size")
	refused(t, launch([3]int{1, 1, 1 << 16}, block, int32(1), block), "limit of 65535 along Z")
	_, err := dev.Copy(block, foreign)
	refused(t, err, "neither on this device nor on the host")
	_, err = dev.Copy(block, host(make([]byte, 9)))
	refused(t, err, "9 bytes do not fit")
}

func TestAClosedDeviceRefusesWork(t *testing.T) {
	dev := cudatest.Open(t, 0)
	cudatest.Fail("cuMemAlloc_v2", 1, outOfMemory)
	block := must(dev.Alloc(8))
	must(dev.Copy(block, host(make([]byte, 8))))
	block.Release()
	if err := dev.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := dev.Alloc(8)
	refused(t, err, "allocating on cuda:0: the device is closed")
}

func TestWrappedMemoryIsReadAfterItsLibraryHasWrittenIt(t *testing.T) {
	d := cudatest.Open(t, 0)
	address := cuda.Address(keep(t, d.Alloc, 64))
	inUse, got := d.InUse(), make([]byte, 16)
	cudatest.Fill(d.Stream(), address+8, len(got), 7)
	wrapped := d.Wrap(address+8, len(got))
	await(t, must(d.Copy(host(got), wrapped)), bytes.Repeat([]byte{7}, len(got)), got)
	if wrapped.Release(); d.InUse() != inUse {
		t.Errorf("%d bytes are in use, want %d", d.InUse(), inUse)
	}
}
