// Gpu times transfers and the tensor kernel on every GPU. It needs neither OpenCV nor FFmpeg.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/frameloom/frameloom/benchmarks/gpu/suite"
	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/device/cuda"
)

// noGPU is the exit status where there is nothing to time.
const noGPU = 3

func main() {
	list := flag.Bool("list", false, "only list the GPUs")
	path := flag.String("json", "", "write the tensors' figures to this `file`, for gpu_torch.py")
	rounds := flag.Int("rounds", 50, "take the median of this many rounds")
	flag.Parse()
	gpus, err := suite.GPUs()
	if err != nil {
		fmt.Println(err)
		os.Exit(noGPU)
	}
	if *list {
		for _, found := range gpus {
			fmt.Printf("%s  %s\n", found.Name, found.Model)
		}
		return
	}
	if err := (bench{os.Stdout, max(1, *rounds)}).run(gpus, *path); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type bench struct {
	out    io.Writer
	rounds int
}

func (b bench) run(gpus []device.Found, path string) (err error) {
	results := map[string]batchResult{}
	for _, found := range gpus {
		fmt.Fprintf(b.out, "%s  %s\n", found.Name, found.Model)
		if result, failed := b.measure(found); failed != nil {
			err = errors.Join(err, failed)
		} else {
			results[found.Name] = result
		}
	}
	if path == "" {
		return err
	}
	text, failed := json.Marshal(results)
	return errors.Join(err, failed, os.WriteFile(path, text, 0o644))
}

func (b bench) measure(found device.Found) (_ batchResult, err error) {
	host := cpu.New()
	dev, err := found.Open(device.Settings{Host: host})
	if err != nil {
		return batchResult{}, err
	}
	if closer, ok := dev.(io.Closer); ok {
		defer func() { err = errors.Join(err, closer.Close()) }()
	}
	if gpu, ok := dev.(*cuda.Device); ok {
		// A 1080p frame, and a batch of them.
		for _, size := range []int{width * height * 3 / 2, batch * width * height * 3 / 2} {
			if err := b.transfers(gpu, size); err != nil {
				return batchResult{}, err
			}
		}
	}
	return b.tensors(host, dev)
}

// median times a step that has finished when it returns. The first call, which compiles and allocates, does not count.
func (b bench) median(step func() error) (time.Duration, error) {
	times := make([]time.Duration, b.rounds+1)
	for i := range times {
		start := time.Now()
		if err := step(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times[1:])
	return times[1+b.rounds/2], nil
}

func await(event device.Event, err error) error {
	if err != nil || event == nil {
		return err
	}
	return event.Wait(context.Background())
}
