// Package ort runs models on ONNX Runtime's CPU provider.
package ort

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	onnxruntime "github.com/yalue/onnxruntime_go"
)

// Load loads the library once, and returns its version.
// FRAMELOOM_ONNXRUNTIME names another libonnxruntime.so than the one on the program's library path.
var Load = sync.OnceValues(func() (string, error) {
	// The library reports to Microsoft unless this is set when it loads; its API call comes too late.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return "", err
	}
	library := cmp.Or(os.Getenv("FRAMELOOM_ONNXRUNTIME"), "libonnxruntime.so")
	onnxruntime.SetSharedLibraryPath(library)
	err := onnxruntime.InitializeEnvironment(onnxruntime.WithLogLevelFatal())
	switch {
	case err == nil:
		return onnxruntime.GetVersion(), nil
	case strings.Contains(err.Error(), "Error setting ORT API base"):
		return "", fmt.Errorf("the ONNX Runtime in %s is too old: version 1.32 or later is needed", library)
	}
	return "", fmt.Errorf("cannot load ONNX Runtime: %w", errors.Unwrap(err))
})

// Its errors name the C++ source file and function, which mean nothing to a user.
var sourcePlace = regexp.MustCompile(`\S+\.(cc|h):\d+ [^()]*\([^()]*(\([^()]*\)[^()]*)*\)( const)? `)

func plain(err error) error {
	return errors.New("ONNX Runtime: " + strings.Join(strings.Fields(sourcePlace.ReplaceAllString(err.Error(), "")), " "))
}
