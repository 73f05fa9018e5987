package cmd

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/drivers/rules"
	"github.com/frameloom/frameloom/internal/modelstore"
)

// job is what the flags of detect, or of serve without a graph, come to.
// A flag that has nothing to act on is a mistake; a setting that has nothing to act on is not, since it is there for every command.
type job struct {
	flags   *pflag.FlagSet
	sources []string
	serving bool

	track, blur bool
	// rules says that there are some, or that a service's cameras may get some.
	rules bool
	// shown says that there is annotated video.
	shown bool
	// frames says that each frame's results are written, and format by which unit.
	frames bool
	format string
	events []destination
}

func newJob(flags *pflag.FlagSet, sources []string) (*job, error) {
	j := &job{flags: flags, sources: sources, serving: sources == nil}
	untracked := j.given("track") && !j.on("track")
	written := !untracked && j.written("line")+j.written("zone")+j.written("condition") != ""
	j.track = j.on("track") || written || j.serving && !untracked && j.given("events", "record")
	j.rules = written || j.serving && j.track
	j.shown = j.given("video") || j.has("rtsp")
	j.blur = j.on("blur") && (j.shown || j.serving || j.has("record")) // a service's page shows the blurred pictures
	fps, _ := flags.GetFloat64("fps")
	every, _ := flags.GetInt("every")
	for _, clash := range []struct {
		is   bool
		says string
	}{
		{untracked && j.given("line", "zone", "condition", "events", "record"), "lines, zones, conditions and their events need tracking, which --track=false turns off"},
		{!j.rules && j.given("events"), "--events needs a --line, --zone or --condition to make events; each frame's results go to -o"},
		{!j.rules && j.given("record"), "--record needs a --line, --zone or --condition, whose events it records"},
		{j.given("record") && !j.has("record") || j.text("record") == "-", "--record takes a folder"},
		{j.given("quota") && !j.has("record"), "--quota is for the folder of --record"},
		{j.given("rtsp-username", "rtsp-password") && !j.has("rtsp"), "--rtsp-username and --rtsp-password are for --rtsp"},
		{strings.ContainsAny(j.text("rtsp"), "@/"), "--rtsp takes the HOST:PORT to listen at; a login goes in --rtsp-username and FRAMELOOM_RTSP_PASSWORD"},
		{strings.Contains(j.text("output")+" "+j.text("video")+" "+j.text("record"), "://"), "-o, --video and --record take no URL; --events sends events, and --rtsp serves video"},
		{j.given("blur") && j.on("blur") && !j.blur, "--blur needs --video or --rtsp"},
		{j.blur && j.has("record"), "--blur cannot go with --record: a clip is the source's own video, in which nothing is hidden"},
		{j.blur && every > 1, "--blur cannot go with --every: whoever appears between two looks would be seen"},
		{written && j.written("line")+j.written("zone") != "" && fps > 0 && float64(every)/fps >= 2,
			"lines and zones need a look more often than every 2 s, for which a track lives; raise --fps, or lower --every"},
	} {
		if clash.is {
			return nil, errors.New(clash.says)
		}
	}
	return j, j.chooseOutputs(written)
}

// given reports whether any of the flags is on the command line.
func (j *job) given(names ...string) bool { return slices.ContainsFunc(names, j.flags.Changed) }

// has reports whether the command line or a setting has changed a flag from its default.
func (j *job) has(name string) bool {
	flag := j.flags.Lookup(name)
	return flag != nil && flag.Value.String() != flag.DefValue
}

func (j *job) text(name string) string { return j.flags.Lookup(name).Value.String() }
func (j *job) on(name string) bool     { return j.text(name) == "true" }

// list returns a repeated flag's values as they were typed.
func (j *job) list(name string) []string {
	return j.flags.Lookup(name).Value.(pflag.SliceValue).GetSlice()
}

// written returns the rules of a kind as one text, which is how the web page edits them.
func (j *job) written(kind string) string { return rules.Named(kind, j.list(kind)) }

// value returns that of a parameter, or nil if the graph does as well without it.
func (j *job) value(param string) any {
	if i := slices.IndexFunc(j.events, func(to destination) bool { return to.name == param }); i >= 0 {
		return j.events[i].place
	}
	switch flag := strings.ReplaceAll(param, "_", "-"); flag {
	case "source":
		return j.sources
	case "model":
		return cmp.Or(j.text(flag), modelstore.DefaultRef())
	case "classes":
		return slices.DeleteFunc(slices.Clone(j.list(flag)), func(class string) bool { return strings.TrimSpace(class) == "" })
	case "output":
		return j.output()
	case "labels", "conf", "fps", "engine", "exact", "video", "overwrite":
		return j.text(flag)
	case "lines", "zones", "conditions":
		if text := j.written(strings.TrimSuffix(flag, "s")); text != "" || j.serving {
			return text
		}
	case "username", "password", "transport", "trust":
		if j.has(flag) && slices.ContainsFunc(j.sources, isCamera) {
			return j.text(flag)
		}
	default:
		if j.has(flag) {
			return j.text(flag)
		}
	}
	return nil
}
