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
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

const mostWorkers = 1024

func (a *app) addEngineFlags(flags *pflag.FlagSet) {
	flags.IntVar(&a.workers, "workers", 0, "the cores to use (default all)")
	flags.StringVar(&a.metrics, "metrics", "", "serve Prometheus metrics at this `address`, such as 127.0.0.1:9420")
}

// execute runs a plan to its end, showing errors as they come, progress, and a summary.
func (a *app) execute(plan *graphs.Plan, nameNodes bool) error {
	if a.workers < 0 || a.workers > mostWorkers {
		return flowunit.Invalid(fmt.Errorf("workers must be from 1 to %d", mostWorkers))
	}
	// Spare processors let sinks and the collector run at once, while every worker is inside a library.
	workers := cmp.Or(a.workers, runtime.GOMAXPROCS(0))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers + 2))
	engine := frameloom.NewEngine(frameloom.Options{Workers: workers, Log: a.log})
	defer engine.Close()
	a.log.Debug("starting", "workers", workers)
	if a.metrics != "" {
		server, err := a.serveMetrics(engine)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	tally, err := newTally(plan)
	if err != nil {
		return err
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

	interrupted := a.follow(run, tally, signals)
	err = run.Wait()
	a.console.setBar("")
	if !a.quiet {
		a.console.print(tally.summary(run.Stats(), interrupted))
	}
	switch closing, ok := errors.AsType[*scheduler.NodeError](err); {
	case ok:
		return closing
	case interrupted || errors.Is(err, context.Canceled) || errors.Is(err, syscall.EPIPE):
		return context.Canceled
	case err != nil:
		return errTold
	}
	return nil
}

// follow draws progress until the run is over, and reports whether a signal closed it.
func (a *app) follow(run *scheduler.Graph, tally *tally, signals chan os.Signal) (interrupted bool) {
	var tick <-chan time.Time
	if a.console.terminal && !a.quiet {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		tick = ticker.C
	}
	for {
		select {
		case <-run.Done():
			return interrupted
		case <-tick:
			a.console.setBar(tally.bar(run.Stats()))
		case why := <-signals:
			signal.Stop(signals) // the next one ends the process
			if interrupted = true; why != syscall.SIGPIPE {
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
