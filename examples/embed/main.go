// Command embed runs a graph inside a Go program: it feeds it JPEG or PNG pictures, and prints what is found in them.
//
//	go run ./examples/embed street.jpg door.png
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/frameloom/frameloom"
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
	for _, path := range paths {
		// A program that has an image.Image feeds media.FrameOf it to the detector instead.
		picture, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := run.Feed(ctx, "pictures", picture); err != nil {
			return err
		}
	}
	return nil
}
