package cmd_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestShowReadsModelsThatDoNotDetect(t *testing.T) {
	got := newUser(t).run(0, "", "models", "show", fixture.Data(t, "models/deeplab_v3_257.onnx")).stdout.String()
	for _, want := range []string{"segment\n", "257x257, resize stretch", "21: background, aeroplane"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
