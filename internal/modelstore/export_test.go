package modelstore

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
)

const detectorConfig = `{"architectures": ["DetrForObjectDetection"]}`

var checkpoint = map[string]string{
	"config.json": detectorConfig, "preprocessor_config.json": "{}",
	"model.safetensors": "weights", "pytorch_model.bin": "pickle", "modeling.py": "code",
}

// copyWeights stands in for export.py, whose arguments are $4 and $5.
const copyWeights = `cat "$4"/*.safetensors > "$5"`

// withTools returns a store that finds a fake micromamba, whose Python runs the
// given shell script. The store and both tools write to the one journal, in order.
func withTools(t *testing.T, python string) (s *Store, journal string) {
	t.Helper()
	dir := t.TempDir()
	journal = filepath.Join(dir, "journal")
	put(t, filepath.Join(dir, "python"), "#!/bin/sh\n{ echo PYTHON; env; } >> '"+journal+"'\n"+python+"\n")
	put(t, filepath.Join(dir, "micromamba"), "#!/bin/sh\necho INSTALLER \"$@\" \"$HF_TOKEN\" >> '"+journal+"'\n"+
		`mkdir -p "$4/bin" && cp '`+dir+`/python' "$4/bin/"`+"\n")
	t.Setenv("PATH", dir+":/usr/bin:/bin")
	log, err := os.OpenFile(journal, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	s, err = FromEnv(log)
	must(t, err)
	return s, journal
}

func TestOnlyPullExportsAndItSaysSoFirst(t *testing.T) {
	hub := newHub(t, checkpoint)
	t.Setenv("HF_TOKEN", "hf_secret")
	s, journal := withTools(t, copyWeights)
	_, err := s.Resolve(t.Context(), "hf:acme/net")
	wantError(t, err, "`frameloom models pull hf:acme/net`")
	wantContent(t, journal, "")
	wantNoText(t, hub.requests.String(), "safetensors")

	path, err := s.Pull(t.Context(), "hf:acme/net")
	must(t, err)
	wantContent(t, path, "weights")
	wantContent(t, filepath.Join(filepath.Dir(path), "config.json"), detectorConfig)
	wantContent(t, filepath.Join(filepath.Dir(path), "preprocessor_config.json"), "{}")
	wantNoText(t, hub.requests.String(), "pytorch_model.bin", "modeling.py")
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), ".checkpoint")); err == nil {
		t.Error("the checkpoint was kept")
	}
	events := read(t, journal)
	before, after, _ := strings.Cut(events, "INSTALLER")
	wantText(t, before, "will install", "conda-forge", "pytorch-cpu=", "GB", filepath.Join(s.Dir, "export", "env"))
	wantText(t, after, "--override-channels --channel conda-forge", "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1")
	wantNoText(t, events, "hf_secret", "HF_HOME")

	hub.Close()
	for _, get := range []func(context.Context, string) (string, error){s.Resolve, s.Pull} {
		if again, err := get(t.Context(), "hf:acme/net"); again != path || err != nil {
			t.Errorf("got %q, %v", again, err)
		}
	}
	wantContent(t, journal, events)
}

func TestShardedCheckpoint(t *testing.T) {
	newHub(t, map[string]string{
		"config.json": detectorConfig, "1.safetensors": "one", "2.safetensors": "two",
		shardIndex: `{"weight_map": {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}}`,
	})
	s, _ := withTools(t, copyWeights)
	path, err := s.Pull(t.Context(), "hf:acme/net")
	must(t, err)
	wantContent(t, path, "onetwo")
}

func TestRefusalsComeBeforeAnyInstall(t *testing.T) {
	for cause, changes := range map[string]map[string]string{
		"pickled":               {weightsFile: ""},
		"own code":              {"config.json": `{"architectures": ["NetForObjectDetection"], "auto_map": {"AutoModel": "modeling.Net"}}`},
		"only checkpoints that": {"config.json": `{"architectures": ["BertModel"]}`, processorFile: ""},
		"BertForMaskedLM":       {"config.json": `{"architectures": ["BertForMaskedLM"]}`},
		"cannot read":           {"config.json": "<html>"},
		"not a safetensors":     {weightsFile: "", shardIndex: `{"weight_map": {"a": "pytorch_model.bin"}}`},
	} {
		t.Run(cause, func(t *testing.T) {
			files := maps.Clone(checkpoint)
			maps.Copy(files, changes)
			maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
			hub := newHub(t, files)
			s, journal := withTools(t, copyWeights)
			_, err := s.Pull(t.Context(), "hf:acme/net")
			wantError(t, err, "hf:acme/net", cause)
			wantContent(t, journal, "")
			wantNoText(t, hub.requests.String(), ".safetensors ", ".bin", ".py")
		})
	}
}

func TestMissingOrFailingInstaller(t *testing.T) {
	newHub(t, checkpoint)
	tools := t.TempDir()
	t.Setenv("PATH", tools)
	s, _ := fromEnv(t)
	_, err := s.Pull(t.Context(), "hf:acme/net")
	wantError(t, err, "needs micromamba, mamba or conda: install one")

	put(t, filepath.Join(tools, "conda"), "#!/bin/sh\necho Solving; echo no route to http://me:hunter2@127.0.0.1 >&2; exit 1\n")
	_, err = s.Pull(t.Context(), "hf:acme/net")
	wantError(t, err, "conda could not install", "no route to", "install.log")
	wantNoText(t, err.Error()+read(t, filepath.Join(s.Dir, "export", "install.log")), "hunter2")
}

func TestFailedExportIsRetriedWithoutDownloadOrInstall(t *testing.T) {
	hub := newHub(t, checkpoint)
	s, journal := withTools(t, `echo half > "$5"; echo Traceback; echo ValueError: odd model >&2; exit 1`)
	for range 2 {
		_, err := s.Pull(t.Context(), "hf:acme/net")
		wantError(t, err, "ValueError: odd model", "export.log", "no models are at hand")
	}
	if n := strings.Count(read(t, journal), "INSTALLER"); n != 1 {
		t.Errorf("%d installs, want 1", n)
	}
	if n := strings.Count(hub.requests.String(), weightsFile); n != 1 {
		t.Errorf("%d downloads, want 1", n)
	}
}

func TestCancelStopsTheExport(t *testing.T) {
	newHub(t, checkpoint)
	s, _ := withTools(t, `echo half > "$5"; exec sleep 600`)
	half := filepath.Join(s.hubDir("acme/net"), ".checkpoint", exportedName)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for !isRegular(half) && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if _, err := s.Pull(ctx, "hf:acme/net"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	if _, cached := s.cachedFromHub(hubRef{"acme/net", exportedName}); cached || isRegular(half) {
		t.Error("half a model was kept")
	}
}

// checkExport prints the graph's interface, after checking that the file is sound and self-contained.
const checkExport = `
import onnx, sys
onnx.checker.check_model(sys.argv[1])
graph = onnx.load(sys.argv[1]).graph
for value in [*graph.input, *graph.output]:
    print(value.name, *(d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim))
`

func TestRealExport(t *testing.T) {
	fixture.ExportCache(t, "facebook/detr-resnet-50")
	s, _ := fromEnv(t)
	path, err := s.Pull(t.Context(), "hf:facebook/detr-resnet-50")
	must(t, err)
	wantText(t, read(t, filepath.Join(filepath.Dir(path), "config.json")), `"person"`)
	wantText(t, read(t, filepath.Join(filepath.Dir(path), "preprocessor_config.json")), "image_mean")

	env, err := s.findEnvironment()
	must(t, err)
	report, err := command(t.Context(), env.python(), "-I", "-c", checkExport, path).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, report)
	}
	wantText(t, string(report), "pixel_values batch 3 height width\nlogits batch ", " 92\npred_boxes batch ")
}
