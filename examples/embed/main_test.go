package main

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestPeopleAreFoundInTheRightPicture(t *testing.T) {
	t.Setenv("FRAMELOOM_MODEL", fixture.Data(t, "models/yolox_nano.onnx"))
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	street := fixture.FFmpeg(t, filepath.Join(dir, "street.jpg"), "-i", fixture.Data(t, "video/pedestrians.avi"), "-frames:v", "1")
	blank := fixture.FFmpeg(t, filepath.Join(dir, "blank.png"), "-f", "lavfi", "-i", "color=gray", "-frames:v", "1")

	var out strings.Builder
	err := detect(t.Context(), []string{blank, street, blank, filepath.Join(dir, "absent.png")}, &out)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a picture that is absent", err)
	}
	if got := out.String(); strings.Count(got, "street.jpg: person") < 2 || strings.Contains(got, "blank.png") {
		t.Errorf("got:\n%s", got)
	}
}
