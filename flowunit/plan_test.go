package flowunit_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
)

func TestClaimProtectsInputsAndOtherOutputs(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("in", nil, 0o600), os.Link("in", "hard"), os.Symlink("in", "soft"), os.Symlink(".", "here")); err != nil {
		t.Fatal(err)
	}
	var files flowunit.Files
	files.Reads("in")
	if err := files.Claim("first", "out"); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"in": "replace the input", "hard": "replace the input", "soft": "replace the input", "./out": "node first", "here/out": "node first",
	} {
		if err := files.Claim("second", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
