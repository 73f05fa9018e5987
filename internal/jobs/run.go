package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// ChildCommand is the hidden command of the program that must call [RunChild].
const ChildCommand = "run-jobs"

// A record has room for a few texts about its file.
const mostTexts, longestText = 8, 1000

// setup is what a child is told first. Jobs follow.
type setup struct {
	Permit
	Cores        int
	DeviceMemory int64
	// Scratch is a folder of its own.
	Scratch string
}

// report is what a child says: once that it is ready, and then of each job its progress and its outcome.
type report struct {
	Share   float64
	Outcome *outcome
	Result  []byte // its path
}

// runner is the inside of a child.
type runner struct {
	setup
	engine *frameloom.Engine
	// keeper is a graph of the latest recipe with nothing to read. It keeps the models loaded from one file to the next.
	keeper *scheduler.Graph
	kept   Recipe

	mu      sync.Mutex
	reports *json.Encoder
	outcome outcome
}

// RunChild runs the jobs that a worker writes to standard input, one at a time, and ends the process when that is closed.
func RunChild() error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // a service manager sends them to all, and the worker would see a crash
	const reports = 3
	syscall.CloseOnExec(reports)
	r, orders := &runner{reports: json.NewEncoder(os.NewFile(reports, "reports"))}, json.NewDecoder(os.Stdin)
	if err := orders.Decode(&r.setup); err != nil {
		return fmt.Errorf("%s is for a worker to call: %w", ChildCommand, err)
	}
	log := slog.New(slog.NewJSONHandler(r, &slog.HandlerOptions{Level: slog.LevelWarn}))
	r.engine = frameloom.NewEngine(frameloom.Options{Workers: r.Cores, DeviceMemory: r.DeviceMemory, Log: log})
	r.say(report{})
	for {
		j := new(job)
		if orders.Decode(j) != nil {
			return os.RemoveAll(r.Scratch)
		}
		go r.do(j) // so that the worker's end is noticed meanwhile
	}
}

func (r *runner) say(what report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.reports.Encode(what) // if the worker has gone, standard input says so
}

func (r *runner) note(list *[]string, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text = text[:min(len(text), longestText)]; len(*list) < mostTexts && !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// Write takes a line of the engine's log, for whoever submitted the file.
func (r *runner) Write(line []byte) (int, error) {
	var said struct{ Msg, Cause string }
	err := json.Unmarshal(bytes.TrimSpace(line), &said)
	r.note(&r.outcome.Warnings, strings.TrimSuffix(said.Msg+": "+said.Cause, ": "))
	return len(line), err
}

func (r *runner) do(j *job) {
	result, err := r.run(j, filepath.Join(r.Scratch, "result")+"/")
	if failed, ok := errors.AsType[*scheduler.NodeError](err); ok {
		err = failed.Err
	}
	if err != nil {
		r.note(&r.outcome.Causes, err.Error())
	}
	r.mu.Lock()
	how := r.outcome
	r.outcome = outcome{}
	r.mu.Unlock()
	if info, err := os.Stat(result); err == nil {
		how.HasResult, how.Size = true, info.Size()
	} else if how.Causes == nil {
		how.Causes = []string{"the graph wrote nothing for it"}
	}
	r.say(report{Outcome: &how, Result: []byte(result)})
}

// run returns the path of the result, if the sink has judged that whole.
func (r *runner) run(j *job, folder string) (result string, err error) {
	path, err := r.file(j)
	if err != nil {
		return "", err
	}
	plan, err := r.plan(j.Recipe, []string{path}, string(j.Name), folder)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(os.RemoveAll(folder), r.keep(j.Recipe), r.watch(plan)); err != nil {
		return "", err
	}
	told := false
	graph, err := r.engine.Start(context.Background(), plan, func(err *stream.Error) {
		r.note(&r.outcome.Causes, err.Err.Error())
		r.mu.Lock()
		defer r.mu.Unlock()
		told, r.outcome.Truncated = true, r.outcome.Truncated || errors.Is(err, media.ErrTruncated)
	})
	if err != nil {
		return "", err
	}
	err = graph.Wait()
	if _, closing := errors.AsType[*scheduler.NodeError](err); closing || err != nil && !told {
		return "", err
	}
	entries, _ := os.ReadDir(folder) // there is none if nothing was written
	for _, entry := range entries {
		ending := filepath.Ext(entry.Name())
		if ending != ".done" && !strings.HasSuffix(entry.Name(), ".part"+ending) {
			result = folder + entry.Name()
		}
	}
	return result, nil
}

func sourceOf(plan *graphs.Plan) *graphs.Step {
	return plan.Steps[slices.IndexFunc(plan.Steps, func(s *graphs.Step) bool { return s.Spec.Name == sourceUnit })]
}

func (r *runner) keep(recipe Recipe) error {
	if r.keeper != nil && reflect.DeepEqual(recipe, r.kept) {
		return nil
	}
	if r.keeper != nil { // first, since a model's file may have changed
		r.keeper.Close()
		_, r.keeper = r.keeper.Wait(), nil // it has done nothing
	}
	plan, err := r.plan(recipe, nil, "", filepath.Join(r.Scratch, "unused")+"/")
	if err == nil {
		sourceOf(plan).Served, r.kept = true, recipe
		r.keeper, err = r.engine.Start(context.Background(), plan, nil)
	}
	return err
}

// watch reports how much of the file has been read, which also shows that the graph does not hang.
func (r *runner) watch(plan *graphs.Plan) error {
	last, packets := time.Now(), 0.0
	return frameloom.ObservePort(plan, graphs.Output{From: sourceOf(plan)}, frameloom.Observer[*media.Packet]{Item: func(item flowunit.Item, _ *media.Packet) {
		if packets++; time.Since(last) < time.Second {
			return
		}
		last = time.Now()
		var progress report
		if meta := item.Source().Meta.(*media.Source); meta.Duration > 0 && meta.FrameRate > 0 {
			progress.Share = min(1, packets/meta.Duration.Seconds()/meta.FrameRate)
		}
		r.say(progress)
	}})
}
