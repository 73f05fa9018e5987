// Command embed runs a graph inside a Go program: it feeds it ordinary images, and prints what is found in them.
//
//	go run ./examples/embed street.jpg door.png
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"log"
	"os"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device/cpu"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
)

//go:embed graph.yaml
var graphFile []byte

func main() {
	if err := detect(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func detect(ctx context.Context, paths []string, out io.Writer) error {
	g, err := graphs.Parse("graph.yaml", graphFile)
	if err != nil {
		return err
	}
	plan, err := g.Check(nil)
	if err != nil {
		return err
	}
	engine := frameloom.NewEngine(frameloom.Options{})
	defer engine.Close()
	graph, err := engine.Start(ctx, plan, nil)
	if err != nil {
		return err
	}
	run, err := graph.NewRun(ctx, frameloom.RunOptions{})
	if err != nil {
		return err
	}

	// Feeding waits when the graph is full, so it goes on beside the loop that takes the results.
	fed := make(chan error, 1)
	go func() { fed <- feed(ctx, run, paths) }()
	for result := range run.Results() {
		if result.Err != nil {
			continue // Wait returns it
		}
		for _, object := range result.Values["objects"].(*media.Objects).List {
			fmt.Fprintf(out, "%s: %s %.2f %.0f\n", paths[result.Frame], object.Label, object.Score, object.Box)
		}
	}
	return errors.Join(<-fed, run.Wait())
}

func feed(ctx context.Context, run *scheduler.Run, paths []string) error {
	defer run.Close()
	host := cpu.New()
	for _, path := range paths {
		picture, err := load(path)
		if err != nil {
			return err
		}
		frame, err := media.FrameOf(host, picture)
		if err != nil {
			return err
		}
		if err := run.Feed(ctx, "frames", frame); err != nil {
			frame.Release() // otherwise the engine does
			return err
		}
	}
	return nil
}

func load(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	picture, _, err := image.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return picture, nil
}
