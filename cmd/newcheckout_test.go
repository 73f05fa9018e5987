package cmd

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// A build with another NATIVE would compile all the C again, so this stops at the flags.
func TestANewModuleKeepsAMovedNative(t *testing.T) {
	t.Setenv("MAKEFLAGS", "")
	if !strings.Contains(linkerFlags(), "-rpath,") {
		t.Errorf("the native libraries are not among the linker's flags, %q", linkerFlags())
	}
	if got := movedNative("-Wl,-rpath," + filepath.Join(fixture.Root(), ".native/env/lib")); got != "" {
		t.Errorf("the default, %s, would not follow a checkout that moves", got)
	}

	native, dir := filepath.Join(t.TempDir(), "native#2"), t.TempDir()
	fixture.Write(t, filepath.Join(native, "env/.done"), "") // so that make installs nothing
	from, err := findCheckout("")
	if err != nil {
		t.Fatal(err)
	}
	from.native = movedNative(string(fixture.Output(t, "make", "-s", "-C", from.dir, "env", "NATIVE="+native)))
	files, err := moduleFiles(dir, from)
	if err != nil {
		t.Fatal(err)
	}
	if err := writeAllOrNone(dir, files); err != nil {
		t.Fatal(err)
	}
	env := string(fixture.Output(t, "env", "-u", "NATIVE", "make", "-s", "-C", dir, "env"))
	if !strings.Contains(env, "-rpath,"+native+"/env/lib") {
		t.Errorf("make env: %s", env)
	}
}
