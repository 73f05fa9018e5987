package modelstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	weightsFile   = "model.safetensors"
	shardIndex    = "model.safetensors.index.json"
	processorFile = "preprocessor_config.json"
)

// vetCheckpoint refuses what cannot be exported safely, having fetched only
// JSON files into dir. It returns export.py's task, and the names of the weight files.
func (s *Store) vetCheckpoint(ctx context.Context, files snapshot, dir string) (task string, weights []string, err error) {
	hasWeights := files.has(weightsFile) || files.has(shardIndex)
	if pickles := files.named(isPickle); !hasWeights && len(pickles) > 0 {
		return "", nil, fmt.Errorf("its weights are pickled (%s), and loading them could run the repository's code: only ONNX and safetensors are accepted", pickles[0])
	}
	if !hasWeights || !files.has("config.json") {
		return "", nil, errors.New("the repository has neither an ONNX file nor a Transformers checkpoint (config.json and " + weightsFile + ")")
	}

	var config struct {
		Architectures []string
		AutoMap       map[string]any `json:"auto_map"`
	}
	if err := s.fetchJSON(ctx, files["config.json"], dir, &config); err != nil {
		return "", nil, err
	}
	if len(config.AutoMap) > 0 {
		return "", nil, errors.New("it needs the repository's own code (auto_map in config.json), which is never run")
	}
	if task = taskOf(config.Architectures); task == "" || task != "detect" && !files.has(processorFile) {
		return "", nil, fmt.Errorf("only checkpoints that detect objects, or classify or embed pictures as their %s says, can be exported, and its architectures are %q",
			processorFile, config.Architectures)
	}
	if files.has(weightsFile) {
		return task, []string{weightsFile}, nil
	}
	weights, err = s.vetShards(ctx, files, dir)
	return task, weights, err
}

func taskOf(architectures []string) string {
	for _, name := range architectures {
		switch {
		case strings.HasSuffix(name, "ForObjectDetection"):
			return "detect"
		case strings.HasSuffix(name, "ForImageClassification"):
			return "classify"
		case strings.HasSuffix(name, "Model"):
			return "embed"
		}
	}
	return ""
}

// vetShards checks the index, since Transformers would open whatever path it names.
func (s *Store) vetShards(ctx context.Context, files snapshot, dir string) ([]string, error) {
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	if err := s.fetchJSON(ctx, files[shardIndex], dir, &index); err != nil {
		return nil, err
	}
	shards := slices.Compact(slices.Sorted(maps.Values(index.WeightMap)))
	if len(shards) == 0 {
		return nil, errors.New(shardIndex + " names no weights")
	}
	for _, shard := range shards {
		if !files.has(shard) || path.Ext(shard) != ".safetensors" {
			return nil, fmt.Errorf("%s names %q, which is not a safetensors file of the repository", shardIndex, shard)
		}
	}
	return shards, nil
}

func (s *Store) fetchJSON(ctx context.Context, b blob, dir string, into any) error {
	if b.size > maxListingBytes {
		return fmt.Errorf("%s is too large (%s)", b.name, megabytes(b.size))
	}
	dest := filepath.Join(dir, b.name)
	if err := s.fetch(ctx, b, dest); err != nil {
		return err
	}
	text, err := os.ReadFile(dest)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("cannot read %s: %w", b.name, err)
	}
	return nil
}

func isPickle(name string) bool {
	return slices.Contains([]string{".bin", ".pt", ".pth", ".ckpt", ".pkl"}, path.Ext(name))
}
