package sink

import (
	"errors"
	"testing"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

func TestAGPUWithoutAnEncoderIsRefused(t *testing.T) {
	u := &videoFile{CRF: 23, Preset: "superfast"}
	if err := u.CheckDevice("cuda:999"); !errors.Is(err, ffmpeg.ErrNVENC) {
		t.Errorf("got %v", err)
	}
	if err := u.CheckDevice("cpu"); err != nil {
		t.Error(err)
	}
}
