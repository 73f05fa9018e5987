package modelstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// exportPackages are what export.py runs on. The sizes in notice were measured with them.
var exportPackages = []string{
	"python=3.11",
	"pytorch-cpu=2.13.0",
	"torchvision=0.28.0",
	"transformers=5.17.0",
	"timm=1.0.27",
	"onnx=1.22.0",
}

// environment is the conda environment in which checkpoints are exported.
type environment struct {
	prefix    string
	installer string // empty if none was needed
}

func (e environment) python() string { return filepath.Join(e.prefix, "bin", "python") }

// stamp is written last and lists the packages, so that an interrupted or outdated environment is made again.
func (e environment) stamp() string { return filepath.Join(e.prefix, ".packages") }

func (e environment) ready() bool {
	installed, err := os.ReadFile(e.stamp())
	return err == nil && slices.Equal(strings.Fields(string(installed)), exportPackages) && isRegular(e.python())
}

func (e environment) notice() string {
	return fmt.Sprintf("For that, %s will install these packages from conda-forge, with their dependencies:\n"+
		"  %s\n"+
		"  into %s (about 400 MB to download, 2 GB on disk; it can be deleted afterwards)",
		filepath.Base(e.installer), strings.Join(exportPackages, " "), e.prefix)
}

// findEnvironment installs nothing. It fails if an installer is needed and there is none.
func (s *Store) findEnvironment() (environment, error) {
	prefix, err := filepath.Abs(filepath.Join(s.Dir, "export", "env"))
	if err != nil {
		return environment{}, err
	}
	env := environment{prefix: prefix}
	if env.ready() {
		return env, nil
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if env.installer, err = exec.LookPath(name); err == nil {
			return env, nil
		}
	}
	return env, errors.New(`exporting it needs micromamba, mamba or conda: install one with "${SHELL}" <(curl -L micro.mamba.pm/install.sh)`)
}

func (s *Store) install(ctx context.Context, env environment) error {
	if env.ready() {
		return nil
	}
	unlock, err := s.lock(ctx, hidden(env.prefix, "lock"), "the export tools")
	if err != nil {
		return err
	}
	defer unlock()
	if env.ready() {
		return nil
	}
	if err := os.RemoveAll(env.prefix); err != nil {
		return err
	}

	s.logf("Installing the export tools")
	// No --quiet: with it, micromamba does not say why it failed.
	args := []string{"create", "--yes", "--prefix", env.prefix, "--override-channels", "--channel", "conda-forge"}
	if filepath.Base(env.installer) == "micromamba" {
		// Compiling every module takes far longer than compiling those that the export imports.
		args = append(args, "--no-pyc")
	}
	installer := command(ctx, env.installer, append(args, exportPackages...)...)
	// It needs the user's proxy, certificate and conda settings, but not the hub's token.
	installer.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "HF_") || strings.HasPrefix(v, "HUGGING")
	})
	installer.Env = append(installer.Env, "CONDA_ANACONDA_ANON_USAGE=false", "CONDA_REPORT_ERRORS=false")
	if err := runLogged(installer, filepath.Join(filepath.Dir(env.prefix), "install.log")); err != nil {
		_ = os.RemoveAll(env.prefix)
		return fmt.Errorf("%s could not install the export tools: %w", filepath.Base(env.installer), err)
	}
	return writeText(env.stamp(), strings.Join(exportPackages, "\n")+"\n")
}
