// Package disktest gives tests a real disk that they can fill.
package disktest

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const variable = "FRAMELOOM_TEST_DISK"

// Run runs a top-level test again in a child process, where dir is a tmpfs of 16 MiB in a namespace of its own.
// It skips the test where users cannot have namespaces.
func Run(t *testing.T, test func(dir string)) {
	t.Helper()
	if dir := os.Getenv(variable); dir != "" {
		test(dir)
		return
	}
	dir := t.TempDir()
	inside := func(command ...string) ([]byte, error) {
		const script = `mount -t tmpfs -o size=16m small "$0" && exec "$@"`
		child := exec.CommandContext(t.Context(), "unshare", append([]string{"-Urm", "sh", "-c", script, dir}, command...)...)
		child.Env = append(os.Environ(), variable+"="+dir)
		return child.CombinedOutput()
	}
	if output, err := inside("true"); err != nil {
		t.Skipf("cannot mount a small disk: %v %s", err, output)
	}
	output, err := inside(os.Args[0], "-test.v", "-test.timeout=100s", "-test.run=^"+t.Name()+"$")
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}

// Fill takes all the room that is left on the disk of [Run], and returns a function that gives it back.
func Fill(t *testing.T) (free func()) {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatal("only the disk of Run can be filled")
	}
	file, err := os.CreateTemp(os.Getenv(variable), "filler")
	for err == nil {
		_, err = file.Write(make([]byte, 1<<16))
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() {
		if err := errors.Join(file.Close(), os.Remove(file.Name())); err != nil {
			t.Error(err)
		}
	}
}
