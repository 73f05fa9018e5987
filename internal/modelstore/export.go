package modelstore

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
)

// exportedName cannot collide with a download: only a repository without ONNX files is exported.
const exportedName = "model.onnx"

//go:embed export.py
var exportScript string

// export turns repo's checkpoint into exportedName, or, unless allowed to, says
// how to. The caller holds the repository's lock.
func (s *Store) export(ctx context.Context, repo string, files snapshot, allowed bool) error {
	dir := s.hubDir(repo)
	// A failed export keeps this folder, so that the next attempt need not download it again.
	work := filepath.Join(dir, ".checkpoint")
	task, weights, err := s.vetCheckpoint(ctx, files, work)
	if err != nil {
		return err
	}
	if !allowed {
		return fmt.Errorf("it is a Transformers checkpoint: run `frameloom models pull %s%s` once to export it to ONNX", hubPrefix, repo)
	}
	env, err := s.findEnvironment()
	if err != nil {
		return err
	}

	var size int64
	for _, name := range weights {
		size += files[name].size
	}
	s.logf("%s%s is a Transformers checkpoint (%s of safetensors), to be exported to ONNX once. None of its code will run.",
		hubPrefix, repo, megabytes(size))
	if !env.ready() {
		s.logf("%s", env.notice())
	}
	// Weights first: a gated repository then fails before anything is installed.
	if err := s.fetchAll(ctx, files, weights, work); err != nil {
		return err
	}
	for _, dest := range []string{work, dir} {
		if err := s.fetchConfigs(ctx, files, ".", dest); err != nil {
			return err
		}
	}
	if err := s.install(ctx, env); err != nil {
		return err
	}

	s.logf("Exporting %s%s to ONNX", hubPrefix, repo)
	output := filepath.Join(work, exportedName)
	// -I keeps the user's packages and the current folder off Python's path.
	python := command(ctx, env.python(), "-I", "-c", exportScript, work, output, task)
	python.Dir, python.Env = work, pythonEnviron(env, work)
	if err := runLogged(python, filepath.Join(work, "export.log")); err != nil {
		_ = os.Remove(output)
		return fmt.Errorf("the export failed: %w", err)
	}
	if err := publish(output, filepath.Join(dir, exportedName)); err != nil {
		return err
	}
	return os.RemoveAll(work)
}

// pythonEnviron inherits nothing, and moves HOME, so that no token is within Python's reach.
func pythonEnviron(env environment, home string) []string {
	return []string{
		"PATH=" + filepath.Dir(env.python()) + ":/usr/bin:/bin",
		"HOME=" + home,
		"TMPDIR=" + home,
		// torch asks for the user's name, which a container's user may not have.
		"USER=frameloom",
		"HF_HUB_OFFLINE=1",
		"HF_HUB_DISABLE_TELEMETRY=1",
		"HF_HUB_DISABLE_PROGRESS_BARS=1",
		"ORT_DISABLE_TELEMETRY=1",
		"DO_NOT_TRACK=1",
	}
}
