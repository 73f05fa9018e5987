package cmd_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func library(t *testing.T, source string) string {
	path := filepath.Join(t.TempDir(), "library.so")
	fixture.Output(t, "cc", "-shared", "-fPIC", "-o", path, fixture.Write(t, path+".c", "#include <stdio.h>\n#include <stdlib.h>\n"+source))
	return path
}

func TestRuntimesThatCannotBeUsed(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 2)
	old := library(t, `
		static const void *no_such_api(unsigned version) { return NULL; }
		static const char *version(void) { return "1.10.0"; }
		static const void *base[] = {no_such_api, version};
		void *OrtGetApiBase(void) { return &base; }
		__attribute__((constructor)) static void loaded(void) { fprintf(stderr, "at load: %s\n", getenv("ORT_DISABLE_TELEMETRY")); }`)
	clean := u.env
	u.env = slices.Concat(clean, []string{"FRAMELOOM_ONNXRUNTIME=" + old, "ORT_DISABLE_TELEMETRY=0"})
	if log := u.run(1, "too old: version 1.32 or later", "detect", "a.mp4").stderr.String(); !strings.Contains(log, "at load: 1") {
		t.Errorf("telemetry was not off when the library loaded:\n%s", log)
	}
	u.env = slices.Concat(clean, []string{"FRAMELOOM_ONNXRUNTIME=/gone/libonnxruntime.so"})
	u.run(1, "/gone/libonnxruntime.so: cannot open shared object file", "detect", "a.mp4")
	u.env = slices.Concat(clean, []string{"FRAMELOOM_OPENVINO=/gone/libopenvino_c.so"})
	u.run(1, "/gone/libopenvino_c.so: cannot open shared object file", "detect", "a.mp4", "--engine", "openvino")
	u.run(0, "2 frames", "detect", "a.mp4")
}

// The libraries reach the network through the C library, where this one refuses them and tells.
const tattler = `
	int getaddrinfo(const char *host) { fprintf(stderr, "NETWORK %s\n", host); return -4; }
	int connect(int fd, const unsigned short *family) { if (*family != 1) fprintf(stderr, "NETWORK\n"); return -1; }`

func TestNothingLeavesTheMachine(t *testing.T) {
	preload := "LD_PRELOAD=" + library(t, tattler)
	control := exec.Command("ffprobe", "tcp://127.0.0.1:9")
	control.Env = []string{preload}
	if said, _ := control.CombinedOutput(); !strings.Contains(string(said), "NETWORK") {
		t.Fatalf("the test cannot see connections:\n%s", said)
	}
	check := func(u *user, p *process) {
		p.Env = append(p.Env, preload)
		must(u.T, p.Start())
		if log := p.wait(0, "").stderr.String(); strings.Contains(log, "NETWORK") || p.stdout.String() == "" {
			u.Errorf("got:\n%s", log)
		}
		// Both runtimes store an identifier in the home folder before they report.
		must(u.T, filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.Contains(path, "/.cache/frameloom/") {
				u.Errorf("it wrote %s", path)
			}
			return err
		}))
	}
	t.Run("frameloom", func(t *testing.T) {
		u := newUser(t)
		model := strings.TrimSpace(u.run(0, "", "models", "pull").stdout.String())
		check(u, u.command("models", "verify", model, u.clip("a.mp4", 100))) // it uses both runtimes
	})
	for _, engine := range []string{"onnxruntime", "openvino"} {
		t.Run("Python peer on "+engine, func(t *testing.T) {
			u := newUser(t)
			p := u.command(filepath.Join(fixture.Root(), "benchmarks/peer.py"), u.clip("a.mp4", 30), "--engine", engine,
				"--model", strings.TrimSpace(u.run(0, "", "models", "pull").stdout.String()))
			if p.Path = filepath.Join(fixture.Root(), ".native/peers/bin/python"); !exists(p.Path) {
				fixture.Missing(t, "the peers' Python, which make lint and make bench install")
			}
			p.Args[0] = p.Path
			check(u, p)
		})
	}
}
