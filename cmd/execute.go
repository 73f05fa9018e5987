package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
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
	flags.StringVar(&a.metrics, "metrics", "", "serve Prometheus metrics at this `address`, such as 127.0.0.1:9420")
	flags.StringVar(&a.trace, "trace", "", fmt.Sprintf("write a trace for Perfetto to this `file`, of at most %d MiB", trace.Limit>>20))
}

// execute runs a plan to its end, showing errors as they come, progress, and a summary.
func (a *app) execute(plan *graphs.Plan, nameNodes bool) error {
	if a.workers < 0 || a.workers > mostWorkers {
		return flowunit.Invalid(fmt.Errorf("workers must be from 1 to %d", mostWorkers))
	}
	// Spare processors let sinks and the collector run at once, while every worker is inside a library.
	workers := cmp.Or(a.workers, runtime.GOMAXPROCS(0))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers + 2))
	tally, err := newTally(plan)
	if err != nil {
		return err
	}
	options := frameloom.Options{Workers: workers, Log: a.log}
	var tracer *trace.Writer
	if a.trace != "" {
		if tracer, err = a.newTrace(plan); err != nil {
			return err
		}
		options.Trace = tracer.Add
	}
	engine := frameloom.NewEngine(options)
	defer engine.Close()
	a.log.Debug("starting", "workers", workers)
	if a.metrics != "" {
		server, err := a.serveMetrics(engine)
		if err != nil {
			return err
		}
		defer server.Close()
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
	run, err := engine.Start(ctx, plan, a.errorPrinter(nameNodes, signals))
	if close(started); err != nil {
		return err
	}
	tally.began = time.Now()

	signalled := a.follow(run, tally, signals)
	err = run.Wait()
	// A signal is how a graph of endless sources is meant to end, and its errors were those of single requests.
	served := signalled != nil && signalled != syscall.SIGPIPE && tally.onlyEndless
	interrupted := signalled != nil && !served
	a.console.setBar("")
	if !a.quiet {
		a.console.print(tally.summary(run.Stats(), interrupted))
	}
	if tracer != nil {
		if err := tracer.Close(); err != nil {
			return err
		}
	}
	switch closing, ok := errors.AsType[*scheduler.NodeError](err); {
	case ok:
		return closing
	case interrupted || errors.Is(err, context.Canceled) || errors.Is(err, syscall.EPIPE):
		return context.Canceled
	case err != nil && !served:
		return errTold
	}
	return nil
}

// follow draws progress until the run is over, and returns the signal that closed it, if any.
func (a *app) follow(run *scheduler.Graph, tally *tally, signals chan os.Signal) (why os.Signal) {
	var tick <-chan time.Time
	if a.console.terminal && !a.quiet {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		tick = ticker.C
	}
	for {
		select {
		case <-run.Done():
			return why
		case <-tick:
			a.console.setBar(tally.bar(run.Stats()))
		case why = <-signals:
			signal.Stop(signals) // the next one ends the process
			if why != syscall.SIGPIPE {
				a.log.Info("closing the outputs; press Ctrl-C again to stop at once")
			}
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

func (a *app) serveMetrics(engine *frameloom.Engine) (*http.Server, error) {
	host, port, err := net.SplitHostPort(a.metrics)
	if err != nil {
		return nil, flowunit.Invalid(fmt.Errorf("--metrics takes HOST:PORT or :PORT, not %q", a.metrics))
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(engine.Metrics(), promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	a.log.Info(fmt.Sprintf("metrics at http://%s/metrics", listener.Addr()))
	return server, nil
}
