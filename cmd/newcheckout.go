package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/frameloom/frameloom/internal/patherr"
)

// checkout is the source of Frameloom that a new module builds on.
type checkout struct {
	dir string
	// requirements is its go.mod without the module line, all marked indirect. With its
	// go.sum, that lets a new module build from what is already in the module cache.
	requirements string
	sums         []byte
	// native is where its native libraries are, or empty for its default.
	native string
}

// findCheckout reads the checkout that was given or, if none was, the one that built this program.
func findCheckout(given string) (*checkout, error) {
	dir := cmp.Or(given, builtFrom())
	if dir == "" {
		return nil, errors.New("a new module builds on Frameloom's source, which a packaged program does not hold; clone its repository, and give that folder with --checkout")
	}
	found, err := readCheckout(dir)
	if err != nil {
		return nil, fmt.Errorf("no Frameloom checkout at %s (%w); say where it is with --checkout", dir, err)
	}
	return found, nil
}

func readCheckout(dir string) (*checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	mod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		return nil, fmt.Errorf("go.mod: %w", patherr.Cause(err))
	}
	_, rest, ours := strings.Cut(string(mod), "module "+modulePath+"\n")
	if !ours {
		return nil, errors.New("go.mod is another module's")
	}
	sums, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	if err != nil {
		return nil, fmt.Errorf("go.sum: %w", patherr.Cause(err))
	}
	direct := regexp.MustCompile(`(?m)^\t\S+ v\S+$`)
	return &checkout{dir, direct.ReplaceAllString(rest, "$0 // indirect"), sums, movedNative(linkerFlags())}, nil
}

// builtFrom returns the checkout in which this file was compiled, whichever module holds main. It is empty under -trimpath, as in a package.
func builtFrom() string {
	_, file, _, _ := runtime.Caller(0)
	if !filepath.IsAbs(file) {
		return ""
	}
	return filepath.Dir(filepath.Dir(file))
}

// linkerFlags returns the CGO_LDFLAGS that this program was built with.
func linkerFlags() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "CGO_LDFLAGS" {
				return setting.Value
			}
		}
	}
	return ""
}

// movedNative returns the NATIVE of which the checkout's Makefile made these flags, unless that was its default.
func movedNative(flags string) string {
	match := regexp.MustCompile(`-Wl,-rpath,(\S+)/env/lib\b`).FindStringSubmatch(flags)
	if match == nil || match[1] == filepath.Join(builtFrom(), ".native") {
		return ""
	}
	return match[1]
}
