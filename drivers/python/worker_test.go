package python_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
)

func TestACrashOrAHangCostsOneItem(t *testing.T) {
	unit, log := function(t, `
import os, time
def f(objects, info):
    if info.frame == 1:
        if os.fork() == 0: time.sleep(600) # it holds the pipes open
        os.kill(os.getpid(), 9)
    if info.frame == 3: time.sleep(600)
    return objects`)
	result := unit.With("timeout", "3s").Run(scenes(5))
	if out := unittest.Out[*media.Objects](result, "objects"); !slices.Equal(out.Failed, []int{1, 3}) || len(out.Values) != 3 {
		t.Errorf("got %+v", out)
	}
	says(t, result.Errors, "the Python process ended (signal: killed)", "no answer within the timeout of 3s")
	says(t, log, "line 7 in f")
}

// feeding gives each source some items, to a sink in Python.
func feeding(file, kind, name string, items int, sources ...string) (*graphs.Graph, *graphs.Node) {
	g := new(graphs.Graph)
	videotest.Feed(g, sources, slices.Repeat([]*media.Objects{scene(100)}, items)...)
	node := g.Add("mine", "python").With("file", file).With(kind, name).With("gives", "nothing")
	g.Connect(g.Nodes[0].Name + " -> mine")
	return g, node
}

func run(t *testing.T, g *graphs.Graph) (videotest.Outcome, string) {
	var log fixture.Log
	outcome := videotest.Runner{Log: slog.New(slog.NewTextHandler(&log, nil))}.Run(t, videotest.Plan(t, g))
	if outcome.Refusal != nil {
		t.Fatal(outcome.Refusal)
	}
	return outcome, log.String()
}

func TestASourceThatKeepsCrashingIsEndedAndTheRestGoOn(t *testing.T) {
	g, _ := feeding(script(t, `
import os
def f(info):
    if info.source == "bad": os._exit(7)
    print("seen")`), "function", "f", 30, "bad", "good")
	outcome, log := run(t, g)
	if says(t, outcome.Errors, "exit status 7", "3 times in a row"); len(outcome.Errors) != 3 || strings.Count(log, "seen") != 30 {
		t.Errorf("got %v and %s", outcome.Errors, log)
	}
}

// meet has a call wait until two processes have been called.
const meet = `
import os, pathlib, time
def meet(**_):
    here = pathlib.Path(__file__).parent
    (here / f"{os.getpid()}.pid").touch()
    while len(list(here.glob("*.pid"))) < 2: time.sleep(0.01)
`

func TestConcurrencyAddsProcesses(t *testing.T) {
	g, node := feeding(script(t, meet), "function", "meet", 4, "a")
	node.Set("concurrency", 2)
	outcome, _ := run(t, g)
	outcome.Clean(t)
}

func TestEachStreamHasAnInstanceInOneProcess(t *testing.T) {
	g, node := feeding(script(t, meet+`
import atexit
atexit.register(print, "left in order")
class Count:
    def __init__(self, info, seen=[]): self.source, self.seen = info.source, seen
    def process(self, objects, info):
        meet()
        self.seen.append(info.source == self.source and len(objects))
    def end(self): print(self.source, self.seen)`), "class", "Count", 3, "a", "b", "c")
	node.With("seen", []string{"0"}).Set("concurrency", 2)
	outcome, log := run(t, g)
	outcome.Clean(t)
	says(t, log, "a [0, 1, 1, 1]", "b [0, 1, 1, 1]", "c [0, 1, 1, 1]", "left in order")
}

func TestStreamsAreToldWhenTheirInstancesAreLost(t *testing.T) {
	g, _ := feeding(script(t, `
import os, pathlib
mark, started = pathlib.Path(__file__).with_suffix(".crashed"), []
class Count:
    def __init__(self, info): started.append(info.source)
    def process(self):
        if len(started) == 2 and not mark.exists():
            mark.touch()
            os._exit(1)
    def end(self, info): print(info.source, "ended")`), "class", "Count", 500, "a", "b")
	outcome, log := run(t, g)
	if says(t, outcome.Errors, "exit status 1", "instance was lost"); len(outcome.Errors) != 2 {
		t.Errorf("got %v", outcome.Errors)
	}
	says(t, log, "a ended", "b ended", "a new instance of Count takes over")
}

const stuck = `
import os, re, subprocess
def f():
    print("pids", os.getpid(), subprocess.Popen(["sleep", "600"]).pid, "told")
    re.match("(a+)+$", "a" * 99 + "b") # it never lets another thread run`

// doomed names the file that this test program runs when it is started in order to be killed.
const doomed = "FRAMELOOM_TEST_DOOMED"

func runDoomed(file string) {
	g, _ := feeding(file, "function", "f", 1, "a")
	plan, err := g.Check(nil)
	if err == nil {
		err = frameloom.Run(context.Background(), plan)
	}
	panic(err)
}

var eventually = fixture.Eventually

// endStuck waits for the processes of stuck, calls end, and sees them go.
func endStuck(t *testing.T, log *fixture.Log, end func()) {
	told := regexp.MustCompile(`pids (\d+) (\d+) told`)
	eventually(t, "the call", func() bool { return told.MatchString(log.String()) })
	end()
	for _, pid := range told.FindStringSubmatch(log.String())[1:] {
		eventually(t, "the end of "+pid, func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%s/stat", pid))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestNothingOutlivesAKilledProgram(t *testing.T) {
	var log fixture.Log
	program := exec.CommandContext(t.Context(), os.Args[0])
	program.Env, program.Stderr = append(os.Environ(), doomed+"="+script(t, stuck)), &log
	if err := program.Start(); err != nil {
		t.Fatal(err)
	}
	endStuck(t, &log, func() { _, _ = program.Process.Kill(), program.Wait() })
}

func TestCancellingEndsACallThatHasNoTimeout(t *testing.T) {
	var log fixture.Log
	g, node := feeding(script(t, stuck), "function", "f", 1, "a")
	node.With("timeout", "0")
	videotest.Runner{
		Log:    slog.New(slog.NewTextHandler(&log, nil)),
		During: func(graph *scheduler.Graph) { endStuck(t, &log, graph.Cancel) },
	}.Run(t, videotest.Plan(t, g))
}
