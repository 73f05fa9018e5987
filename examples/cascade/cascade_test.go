// Package cascade_test runs cascade.yaml on real clips and models.
package cascade_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/scheduler"
)

func TestMain(m *testing.M) { videotest.Main(m) }

type result struct {
	Source  string
	Frame   int
	Objects []struct {
		Embedding []float64
	}
}

func decodeLines[T any](t *testing.T, text []byte) (all []T) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			t.Fatal(err)
		}
		all = append(all, value)
	}
	return all
}

// run runs the example, and reports whether a crop of the room, which has one person at a time, had batch-mates.
func run(t *testing.T, params map[string]any) bool {
	t.Helper()
	g, err := graphs.Load("cascade.yaml")
	if err != nil {
		t.Fatal(err)
	}
	set := graphs.Set{}
	for name, value := range params {
		set[name] = graphs.ValueOf(value)
	}
	plan, err := g.Check(set)
	if err != nil {
		t.Fatal(err)
	}
	var batched atomic.Bool
	engine := frameloom.NewEngine(frameloom.Options{Workers: 2, Trace: func(span scheduler.Span) {
		if span.Node == "embed/infer" && span.Items > 1 && strings.HasSuffix(span.First.Root().Name, "room.mp4") {
			batched.Store(true)
		}
	}})
	defer engine.Close()
	graph, err := engine.Start(t.Context(), plan, nil)
	if err == nil {
		err = graph.Wait()
	}
	if err != nil {
		t.Fatal(err)
	}
	return batched.Load()
}

func TestCascade(t *testing.T) {
	dir, embedder := t.TempDir(), fixture.Data(t, "models/osnet_x0_25_msmt17.onnx")
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	// The room is empty and has a person by turns; the street always has several.
	room := fixture.FFmpeg(t, filepath.Join(dir, "room.mp4"), "-i", fixture.Data(t, "video/room.mp4"), "-vf", "fps=1", "-frames:v", "50", "-crf", "15")
	street := fixture.FFmpeg(t, filepath.Join(dir, "street.mp4"), "-i", fixture.Data(t, "video/pedestrians.avi"), "-frames:v", "10", "-crf", "15")
	lines, videos := filepath.Join(dir, "results.jsonl"), filepath.Join(dir, "out")
	if !run(t, map[string]any{
		"source": []string{room, street}, "model": fixture.Data(t, "models/yolox_nano.onnx"), "embedder": embedder, "results": lines, "video": videos + "/",
	}) {
		t.Error("no batch of the second model took crops of several frames")
	}
	results := decodeLines[result](t, fixture.Read(t, lines))

	t.Run("every frame comes out in order", func(t *testing.T) {
		for _, source := range []string{room, street} {
			own := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Source != source })
			want, _ := videotest.Times(t, source)
			got, _ := videotest.Times(t, filepath.Join(videos, filepath.Base(source)))
			if len(own) != len(want) || !slices.Equal(got, want) {
				t.Fatalf("%s has %d lines and frames at %v, want %v", source, len(own), got, want)
			}
			for i, r := range own {
				if r.Frame != i {
					t.Fatalf("line %d of %s is of frame %d", i, source, r.Frame)
				}
			}
		}
	})

	t.Run("boxes are drawn on the frames that have people", func(t *testing.T) {
		var pattern strings.Builder
		for _, r := range results {
			if r.Source == room {
				pattern.WriteByte(".P"[min(1, len(r.Objects))])
			}
		}
		enters, leaves := strings.Index(pattern.String(), ".P"), strings.Index(pattern.String(), "P.")
		if enters < 0 || leaves < 0 {
			t.Fatalf("the room does not take both branches: %s", &pattern)
		}
		for frame, want := range map[int]bool{enters: false, enters + 1: true, leaves: true, leaves + 1: false} {
			picture, green := videotest.Shown(t, filepath.Join(videos, "room.mp4"), frame), 0
			for pixel := range slices.Chunk(picture.RGB, 3) {
				if videotest.Distance([3]byte(pixel), [3]byte{80, 230, 120}) < 30 {
					green++
				}
			}
			if green > 100 != want {
				t.Errorf("frame %d of %s has %d pixels of a box's colour", frame, &pattern, green)
			}
		}
	})

	t.Run("embeddings agree with Python", func(t *testing.T) {
		python := filepath.Join(fixture.Root(), ".native/peers/bin/python")
		if _, err := os.Stat(python); err != nil {
			fixture.Missing(t, "the peers' Python, which make lint and make bench install")
		}
		want := decodeLines[[]float64](t, fixture.Output(t, python, "reference.py", embedder, lines))
		var cosines []float64
		for _, r := range results {
			for _, object := range r.Objects {
				if len(object.Embedding) != 512 {
					t.Fatalf("an object in frame %d of %s has %d values", r.Frame, r.Source, len(object.Embedding))
				}
				cosine := 0.0
				for i, value := range want[len(cosines)] {
					cosine += value * object.Embedding[i]
				}
				cosines = append(cosines, cosine)
			}
		}
		if len(cosines) < 50 {
			t.Fatalf("only %d people were found", len(cosines))
		}
		slices.Sort(cosines)
		least, median, most := cosines[0], cosines[len(cosines)/2], cosines[len(cosines)-1]
		t.Logf("%d cosines from %.4f to %.4f, with the median %.4f", len(cosines), least, most, median)
		// A written box is rounded, so a few of the reference's crops are a pixel wider or narrower.
		if least < 0.95 || median < 0.99 || most > 1.0001 {
			t.Error("they do not agree")
		}
	})
}
