package devicetest

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/fixture"
)

var host = cpu.New()

// Conformance is the suite that every [device.Launcher] must pass. Nothing else may use the device meanwhile.
func Conformance(t *testing.T, dev device.Device) {
	Transfers(t, dev)
	for name, test := range map[string]func(*testing.T, device.Device){
		"dialect": dialect, "blocks": blocks, "order": order, "concurrent launches": concurrentLaunches, "bad launches": badLaunches,
	} {
		withoutLeaks(t, dev, name, test)
	}
}

// Transfers is the part of [Conformance] that runs no kernel.
func Transfers(t *testing.T, dev device.Device) {
	for name, test := range map[string]func(*testing.T, device.Device){
		"round trips": roundTrips, "offsets": offsets, "forgotten source": forgottenSource, "bad sizes": badSizes, "budget": budget,
	} {
		withoutLeaks(t, dev, name, test)
	}
}

func withoutLeaks(t *testing.T, dev device.Device, name string, test func(*testing.T, device.Device)) {
	before := dev.InUse()
	t.Run(name, func(t *testing.T) { test(t, dev) })
	if after := dev.InUse(); after != before {
		t.Errorf("%s left %d bytes in use", name, after-before)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data) // it cannot fail
	return data
}

func onHost(data []byte) device.Memory { return device.Borrow(host, data, nil) }

// Await waits for what a device has begun.
func Await(event device.Event, err error) error {
	if err != nil || event == nil {
		return err
	}
	return event.Wait(context.Background())
}

var must = fixture.Must

// upload returns a block that lasts until the test ends.
func upload(t *testing.T, dev device.Device, data []byte) device.Memory {
	t.Helper()
	block, err := dev.Alloc(len(data))
	must(t, err)
	t.Cleanup(block.Release)
	must(t, Await(dev.Copy(block, onHost(data))))
	return block
}

func download(t testing.TB, block device.Memory) []byte {
	t.Helper()
	data := make([]byte, block.Size)
	if err := Await(block.Device.Copy(onHost(data), block)); err != nil {
		t.Error(err)
	}
	return data
}

func roundTrips(t *testing.T, dev device.Device) {
	for _, size := range []int{0, 1, 63, 4097, 3<<20 + 1} {
		want := noise(size)
		block := upload(t, dev, want)
		if block.Bytes != nil || block.Size != size || block.Device != dev {
			t.Errorf("a block of %d bytes is of %d, on %v, with %d for the host", size, block.Size, block.Device, len(block.Bytes))
		}
		clone, event, err := block.CopyTo(dev)
		must(t, Await(event, err))
		back, event, err := clone.CopyTo(host)
		must(t, Await(event, err))
		if !bytes.Equal(back.Bytes, want) {
			t.Errorf("%d bytes came back changed", size)
		}
		clone.Release()
		back.Release()
	}
}

func offsets(t *testing.T, dev device.Device) {
	want, patch := noise(1000), onHost(noise(200))
	block, other := upload(t, dev, want), upload(t, dev, noise(500))
	must(t, Await(dev.Copy(block.Part(3, 101), patch.Part(7, 101))))
	must(t, Await(dev.Copy(block.Part(601, 55), other.Part(13, 55))))
	copy(want[3:104], patch.Bytes[7:])
	copy(want[601:656], noise(500)[13:])
	if !bytes.Equal(download(t, block), want) || !bytes.Equal(download(t, block.Part(599, 70)), want[599:669]) {
		t.Error("parts of blocks were copied wrongly")
	}
}

// forgottenSource waits for no upload, and leaves its source to the garbage collector.
func forgottenSource(t *testing.T, dev device.Device) {
	const size = 4 << 20
	block := upload(t, dev, make([]byte, size))
	for range 4 {
		_, err := dev.Copy(block, onHost(noise(size)))
		must(t, err)
		runtime.GC()
	}
	if !bytes.Equal(download(t, block), noise(size)) {
		t.Error("the upload was changed on its way")
	}
}

func badSizes(t *testing.T, dev device.Device) {
	for _, size := range []int{-1, math.MaxInt} {
		if _, err := dev.Alloc(size); err == nil {
			t.Errorf("%d bytes were allocated", size)
		}
	}
	if Await(dev.Copy(upload(t, dev, noise(8)), onHost(noise(4096)))) == nil {
		t.Error("4096 bytes were copied into 8")
	}
}

// budget opens the device again, if its driver knows it.
func budget(t *testing.T, dev device.Device) {
	all, _ := device.Find(dev.Kind())
	for _, found := range all {
		if found.Name != dev.Name() {
			continue
		}
		small := Open(t, found, 1<<20)
		block, err := small.Alloc(768 << 10)
		must(t, err)
		if _, err := small.Alloc(512 << 10); !errors.Is(err, device.ErrFull) || small.(device.Budgeted).Room() > 0 {
			t.Errorf("past the budget, got %v", err)
		}
		block.Release()
		upload(t, small, noise(512<<10))
		return
	}
	t.Skip("no driver lists the device")
}

func concurrentLaunches(t *testing.T, dev device.Device) {
	var group sync.WaitGroup
	for i := range 8 {
		block := upload(t, dev, make([]byte, 1000+i))
		group.Go(func() {
			for range 20 {
				if err := Await(launch(dev, scale, [3]int{block.Size, 1, 1}, block, int32(block.Size), int32(1), int32(i))); err != nil {
					t.Error(err)
				}
			}
			if !bytes.Equal(download(t, block), bytes.Repeat([]byte{byte(20 * i)}, block.Size)) {
				t.Errorf("caller %d has the results of another", i)
			}
		})
	}
	group.Wait()
}
