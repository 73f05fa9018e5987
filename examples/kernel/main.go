// Command kernel has a unit with a kernel of its own, and prints the brightness of each frame after it.
//
//	go run ./examples/kernel opencl:0 night.mp4
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: kernel DEVICE CLIP")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, device, clip string, out io.Writer) error {
	var g graphs.Graph
	g.Add("clip", "video_source").With("url", clip)
	g.Add("decode", "decode")
	g.Add("brighten", "brighten").With("gain", 1.5).Set("device", device)
	g.AddValue("mean", flowunit.Spec{}, flowunit.Func(meanLuma)) // on the CPU, so the engine downloads for it
	g.Connect("clip -> decode -> brighten -> mean")
	plan, err := g.Check(nil)
	if err != nil {
		return err
	}
	err = frameloom.Observe(plan, "mean", frameloom.Observer[int]{
		Item: func(item flowunit.Item, mean int) { fmt.Fprintln(out, item.Stamp().Frame, mean) },
	})
	if err != nil {
		return err
	}
	return frameloom.Run(ctx, plan)
}

func meanLuma(frame *media.Frame) (int, error) {
	sum := 0
	for y := range frame.Height {
		for _, level := range frame.Row(0, y) {
			sum += int(level)
		}
	}
	return sum / (frame.Width * frame.Height), nil
}
