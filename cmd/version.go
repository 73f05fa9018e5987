package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/internal/openvino"
	"github.com/frameloom/frameloom/internal/ort"
)

const modulePath = "github.com/frameloom/frameloom"

// A function of the template, so that the runtimes are loaded only for --version.
func init() { cobra.AddTemplateFunc("libraryVersions", libraryVersions) }

// addVersion gives the program --version. The archive is named after the second word of that.
func addVersion(root *cobra.Command) {
	info, _ := debug.ReadBuildInfo()
	root.Version = describeBuild(info)
	root.Flags().Bool("version", false, "print the version of the program and of its libraries")
	root.SetVersionTemplate("frameloom {{.Version}}\n{{libraryVersions}}")
}

// describeBuild gives the version that go took from git: the tag, or else the commit's time and hash.
func describeBuild(info *debug.BuildInfo) string {
	const unknown = "devel"
	if info == nil {
		return unknown
	}
	version := strings.TrimPrefix(info.Main.Version, "v")
	if version == "" || version == "(devel)" {
		version = unknown
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			version += "\ncommit " + setting.Value
		}
	}
	if info.Main.Path != modulePath && info.Main.Path != "" {
		version += "\nmodule " + info.Main.Path // a program with units of its own: the version and commit are that module's
	}
	return version
}

func libraryVersions() string {
	loaded := func(version string, err error) string {
		if err != nil {
			return "none: " + err.Error()
		}
		return version
	}
	return fmt.Sprintf("Go %s %s/%s\nFFmpeg %s\nOpenCV %s\nONNX Runtime %s\nOpenVINO %s\n",
		strings.TrimPrefix(runtime.Version(), "go"), runtime.GOOS, runtime.GOARCH,
		ffmpeg.Version(), gocv.OpenCVVersion(), loaded(ort.Load()), loaded(openvino.Load()))
}
