package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/httpd"
	"github.com/frameloom/frameloom/internal/server"
	_ "github.com/frameloom/frameloom/internal/timerslack" // for the whole process
	"github.com/frameloom/frameloom/internal/trace"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

const (
	mostWorkers = 1024
	// mostRemembered bounds the errors that are kept, so as not to be shown again.
	mostRemembered = 4096
)

func (a *app) addEngineFlags(flags *pflag.FlagSet) {
	flags.IntVar(&a.workers, "workers", 0, "the cores to use (default all)")
	flags.IntVar(&a.deviceMemory, "device-memory", 0, "the most `MiB` of frames and tensors on each GPU (default half of its memory)")
	flags.StringVar(&a.trace, "trace", "", fmt.Sprintf("write a trace for Perfetto to this `file`, of at most %d MiB", trace.Limit>>20))
}

func (a *app) addMetricsFlag(flags *pflag.FlagSet) {
	flags.StringVar(&a.metrics, "metrics", "", "serve Prometheus metrics at this `address`, such as 127.0.0.1:9420")
}

// engineOptions follows the flags. Call finish once the engine has no more work.
func (a *app) engineOptions() (options frameloom.Options, finish func() error, err error) {
	switch {
	case a.workers < 0 || a.workers > mostWorkers:
		return options, nil, flowunit.Invalid(fmt.Errorf("workers must be from 1 to %d", mostWorkers))
	case a.deviceMemory < 0 || a.deviceMemory > 1<<30:
		return options, nil, flowunit.Invalid(errors.New("device-memory must be a number of MiB"))
	case a.trace == "-":
		return options, nil, flowunit.Invalid(errors.New("--trace takes a file, not standard output"))
	}
	options = frameloom.Options{Workers: cmp.Or(a.workers, runtime.GOMAXPROCS(0)), DeviceMemory: int64(a.deviceMemory) << 20, Log: a.log}
	a.log.Debug("starting", "workers", options.Workers)
	// Spare processors let sinks and the collector run at once, while every worker is inside a library.
	processors := runtime.GOMAXPROCS(options.Workers + 2)
	var tracer *trace.Writer
	if a.trace != "" {
		tracer = trace.New(a.trace, trace.Limit, a.log)
		options.Trace = tracer.Add
	}
	return options, func() error {
		if runtime.GOMAXPROCS(processors); tracer == nil || !a.opened.Load() {
			return nil
		}
		return tracer.Close()
	}, nil
}

// execute runs a plan to its end, showing errors as they come, progress, and a summary.
func (a *app) execute(plan *graphs.Plan, nameNodes bool) error {
	options, finish, err := a.engineOptions()
	if err != nil {
		return err
	}
	err = a.runPlan(options, plan, nameNodes)
	return cmp.Or(finish(), err)
}

func (a *app) runPlan(options frameloom.Options, plan *graphs.Plan, nameNodes bool) error {
	tally, err := newTally(plan)
	if err := errors.Join(err, a.claimTrace(plan)); err != nil {
		return err
	}
	engine := frameloom.NewEngine(options)
	defer engine.Close()
	if a.metrics != "" {
		metrics, err := a.serveMetrics(engine)
		if err != nil {
			return err
		}
		defer metrics.Close(0)
	}

	// Until the run has started, there is nothing to close cleanly.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals, started := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	go func() {
		select {
		case <-signals:
			signal.Stop(signals)
			cancel()
		case <-started:
		}
	}()
	signal.Ignore(syscall.SIGPIPE) // a reader that leaves, as head does, is then an error of the write
	show, fileFailed := a.errorPrinter(nameNodes, signals), false
	cameras := map[string]bool{}
	known := make(chan struct{})
	run, err := engine.Start(ctx, plan, func(err *stream.Error) {
		show(err)
		<-known
		fileFailed = fileFailed || !cameras[err.Stream]
	})
	if close(started); err != nil {
		return err
	}
	a.opened.Store(true)
	for _, camera := range run.LiveStreams() {
		cameras[camera.Name] = true
	}
	close(known)
	tally.begin(len(cameras) > 0)

	signalled, open := a.follow(run, tally, signals)
	err = run.Wait()
	// A signal is how a graph of cameras or endless sources is meant to end, and its errors were those of single frames or requests.
	served := signalled != nil && signalled != syscall.SIGPIPE && (tally.onlyEndless || tally.live && open <= len(cameras))
	interrupted := signalled != nil && !served
	a.console.setBar("")
	if !a.quiet {
		a.say(slog.LevelInfo, tally.summary(run.Stats(), interrupted))
	}
	switch closing, ok := errors.AsType[*scheduler.NodeError](err); {
	case ok:
		return closing
	case interrupted || errors.Is(err, context.Canceled) || errors.Is(err, syscall.EPIPE):
		return context.Canceled
	case err != nil && !served, fileFailed && tally.live:
		return errTold
	}
	return nil
}

// follow draws progress until the run is over, and returns the signal that closed it, if any, and the streams that had not finished then.
func (a *app) follow(run *scheduler.Graph, tally *tally, signals chan os.Signal) (why os.Signal, open int) {
	var tick <-chan time.Time
	if a.console.terminal && !a.quiet && a.logFormat == textFormat {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		tick = ticker.C
	}
	for {
		select {
		case <-run.Done():
			return why, open
		case <-tick:
			a.console.setBar(tally.bar(run.Stats()))
		case why = <-signals:
			signal.Stop(signals) // the next one ends the process
			if why != syscall.SIGPIPE {
				a.log.Info("closing the outputs; press Ctrl-C again to stop at once")
			}
			stats := run.Stats()
			open = stats.Streams - stats.Skipped - stats.Finished
			run.Close()
		}
	}
}

// errorPrinter shows each error, but one that repeats with every frame of a source only once.
// A pipe that nobody reads any more closes the run, as a signal does.
func (a *app) errorPrinter(nameNodes bool, signals chan<- os.Signal) func(*stream.Error) {
	last := map[[2]string]string{}
	return func(err *stream.Error) {
		if errors.Is(err, syscall.EPIPE) {
			select {
			case signals <- syscall.SIGPIPE:
			default:
			}
			return
		}
		place, text := [2]string{err.Stream, err.Node}, err.Error()
		if !nameNodes {
			text = fmt.Sprintf("%s: %v", err.Stream, err.Err)
		}
		if last[place] != text {
			if len(last) >= mostRemembered {
				clear(last)
			}
			last[place] = text
			a.log.Error(text)
		}
	}
}

func (a *app) serveMetrics(engine *frameloom.Engine) (*httpd.Server, error) {
	address, err := httpd.Address(a.metrics)
	if err != nil {
		return nil, flowunit.Invalid(fmt.Errorf("--metrics %w", err))
	}
	metrics, err := server.ServeMetrics(address, engine.Metrics(), a.log)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	a.log.Info(fmt.Sprintf("metrics at %s/metrics", metrics.URL))
	return metrics, nil
}
