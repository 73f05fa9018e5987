package main

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/videotest"
)

func TestFramesAreBrightenedUpToWhite(t *testing.T) {
	devicetest.OpenCL(t)
	clip := videotest.Clip(t, "greys.mkv", "-f lavfi -i nullsrc=s=70x38,format=yuv420p,geq=lum=40+80*N:cb=128:cr=128 -frames:v 3 -c:v ffv1")
	var out strings.Builder
	if err := run(t.Context(), "opencl:0", clip, &out); err != nil || out.String() != "0 60\n1 180\n2 255\n" {
		t.Errorf("got %q and %v", &out, err)
	}
}
