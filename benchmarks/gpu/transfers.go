package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cuda"
	driver "github.com/frameloom/frameloom/internal/cuda"
)

const targetShare = 0.85

// transfers compares copies through the device, each waited for, with the driver's own between the same blocks.
func (b bench) transfers(dev *cuda.Device, size int) (err error) {
	gpus, err := driver.GPUs()
	if err != nil {
		return err
	}
	bare, err := gpus[dev.Ordinal()].Retain()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bare.Release()) }()
	block, err := dev.Alloc(size)
	if err != nil {
		return err
	}
	defer block.Release()
	pinned, err := dev.AllocPinned(size)
	if err != nil {
		return err
	}
	defer pinned.Release()
	ordinary := device.Memory{Size: size, Bytes: make([]byte, size)}
	onGPU, onHost := driver.Pointer(cuda.Address(block)), driver.PointerTo(pinned.Bytes)

	for _, way := range []struct {
		name  string
		steps [3]func() error
	}{
		{"up", [3]func() error{
			func() error { return bare.Copy(onGPU, onHost, size) },
			func() error { return await(dev.Copy(block, pinned)) },
			func() error { return await(dev.Copy(block, ordinary)) },
		}},
		{"down", [3]func() error{
			func() error { return bare.Copy(onHost, onGPU, size) },
			func() error { return await(dev.Copy(pinned, block)) },
			func() error { return await(dev.Copy(ordinary, block)) },
		}},
	} {
		var rates [3]float64
		for i, step := range way.steps {
			var took time.Duration
			if took, err = b.median(step); err != nil {
				return err
			}
			rates[i] = float64(size) / 1e9 / took.Seconds()
		}
		verdict := "met"
		if rates[1] < targetShare*rates[0] {
			verdict = "MISSED"
		}
		fmt.Fprintf(b.out, "  %5.1f MB %-4s  cuMemcpy %5.1f GB/s  pinned %5.1f GB/s, %3.0f%% (target %.0f%%: %s)  staged %5.1f GB/s\n",
			float64(size)/1e6, way.name, rates[0], rates[1], 100*rates[1]/rates[0], 100*targetShare, verdict, rates[2])
	}
	return nil
}
