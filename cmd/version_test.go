package cmd_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestVersionNamesTheLibraries(t *testing.T) {
	u := newUser(t)
	want := regexp.MustCompile(`(?s)^frameloom \S+\n.*Go 1\..*\nFFmpeg \d.*\nOpenCV \d.*\nONNX Runtime \d.*\nOpenVINO \d`)
	if got := u.run(0, "", "--version").stdout.String(); !want.MatchString(got) {
		t.Errorf("got:\n%s", got)
	}
	u.env = append(u.env, "FRAMELOOM_ONNXRUNTIME=gone.so")
	if got := u.run(0, "", "--version").stdout.String(); !strings.Contains(got, "ONNX Runtime none: cannot load ONNX Runtime from gone.so") {
		t.Errorf("without a runtime:\n%s", got)
	}
}
