package main

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device/cuda"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/fixture"
)

func TestTheBenchmarkRunsOnTheStandIn(t *testing.T) {
	cudatest.Load(t)
	gpus, err := cuda.Find()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	path := filepath.Join(t.TempDir(), "figures.json")
	if err := (bench{&out, 1}).run(gpus[:1], path); err != nil {
		t.Fatal(err)
	}
	if t.Log(&out); strings.Count(out.String(), "target 85%") != 4 {
		t.Error("want two sizes, each way")
	}
	var results map[string]batchResult
	if err := json.Unmarshal(fixture.Read(t, path), &results); err != nil {
		t.Fatal(err)
	}
	const padding = (114.0/255 - 0.485) / 0.229
	if r := results["cuda:0"]; r.Seconds <= 0 || len(r.Samples) != 3*side*side/sampleStep+1 || math.Abs(float64(r.Samples[0])-padding) > 1e-4 {
		t.Errorf("got %+v", r)
	}
}
