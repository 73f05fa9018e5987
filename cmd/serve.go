package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/jobs"
	"github.com/frameloom/frameloom/internal/server"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/internal/textfile"
	"github.com/frameloom/frameloom/internal/wall"
)

// serving is the command serve.
type serving struct {
	*app
	http        server.Config
	service     service.Config
	jobs        jobs.Worker
	tokenFile   string
	stopTimeout time.Duration
	pairs       []string
	// detection has the flags that stand in for a graph file.
	detection *pflag.FlagSet
}

func (a *app) serveCommand() *cobra.Command {
	s := &serving{app: a, detection: pflag.NewFlagSet("", pflag.ContinueOnError)}
	command := &cobra.Command{
		Use:   "serve [GRAPH]",
		Short: "Run a graph as a service, with cameras that come and go, and a web page",
		Long: "Runs a graph, or detection and tracking if none is given, on cameras that are added through the web page or the API, and remembers them.\n" +
			"SIGHUP reloads the graph. SIGTERM finishes the outputs and stops.\n" +
			"With --nats it is one worker of a fleet, which shares the graph and spreads the cameras.\n" +
			"To listen for other machines it needs a token, from FRAMELOOM_TOKEN or --token-file.",
		Example: "  frameloom serve --classes person -o results/\n" +
			`  curl -X PUT localhost:8420/api/sources/door -d '{"url": "rtsp://192.0.2.7/stream1", "params": {"fps": 2}}'`,
		Args: cobra.MaximumNArgs(1),
		RunE: s.run,
	}
	flags := command.Flags()
	flags.SortFlags, s.detection.SortFlags = false, false
	flags.StringVar(&s.http.Listen, "listen", "127.0.0.1:8420", "the `address` of the API and the web page")
	flags.StringVar(&s.service.Data, "data", "", "the `folder` in which cameras are remembered (default ~/.local/state/frameloom)")
	flags.StringArrayVar(&s.pairs, "set", nil, setHelp)
	flags.StringVar(&s.service.Files, "files", "", "let the API loop files under this `folder`, as loop:FILE, and submitted jobs read them")
	flags.IntVar(&s.service.MaxCameras, "max-cameras", 0, fmt.Sprintf("the most `cameras` that the API may add (default %d, or %d in a fleet)", mostAlone, mostInFleet))
	s.service.MaxCameras = notGiven
	flags.StringVar(&s.tokenFile, "token-file", "", "a `file` with the token that clients must send")
	flags.StringSliceVar(&s.http.Hosts, "hosts", nil, "`names` besides localhost that clients on this machine, such as a proxy, may call it by")
	flags.StringVar(&s.http.Cert, "tls-cert", "", "serve HTTPS with this certificate, a PEM `file`")
	flags.StringVar(&s.http.Key, "tls-key", "", "the certificate's key, a PEM `file`")
	flags.DurationVar(&s.stopTimeout, "stop-timeout", 8*time.Second, "how long stopping waits for a node that hangs")
	addNATSFlags(flags, &s.service.NATS)
	flags.StringVar(&s.service.Name, "name", "", "what a fleet calls this worker (default the machine's `name`)")
	flags.IntVar(&s.service.Capacity, "capacity", 0,
		fmt.Sprintf("the most `cameras` that a fleet gives this worker (default %d for each core, and %d for each accelerator)", perCore, perAccelerator))
	s.addJobFlags(flags)
	addDetectFlags(s.detection, detectDefaults{fps: 5, track: true})
	flags.AddFlagSet(s.detection)
	a.addEngineFlags(flags)
	groupHelp(command)
	return command
}

func (s *serving) run(command *cobra.Command, args []string) error {
	wrong := s.configureWorker(command.Flags(), args)
	front, err := s.configure(args)
	if err := cmp.Or(wrong, err, s.checkJobFlags(command.Flags())); err != nil {
		return flowunit.Invalid(err)
	}
	// A wrong graph is told before anything is made or listened on.
	first, err := s.load(args)
	if err != nil {
		return err
	}
	if wanted, _ := s.detection.GetBool("print-graph"); wanted {
		g, err := detectGraphFor(s.detection, nil)
		if err != nil {
			return err
		}
		return printGraph(command, "serve", g)
	}
	s.service.Load = func() (*graphs.Plan, error) {
		plan := first
		if first = nil; plan == nil {
			return s.load(args)
		}
		return plan, s.claimTrace(plan)
	}
	s.console.timed = true
	s.console.queue = &queue{to: s.console.file, lost: func(count int) {
		s.log.Warn("lines of the log were dropped, since nothing was reading it", "lines", count)
	}}
	options, finish, err := s.engineOptions()
	if err != nil {
		return err
	}
	s.service.Engine, s.service.Log, s.service.Wall = options, s.log, wall.New()
	err = s.serve(front)
	return cmp.Or(finish(), err)
}

// configure completes and checks the flags.
func (s *serving) configure(args []string) (front *server.Checked, err error) {
	s.detection.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && len(args) > 0 {
			err = fmt.Errorf("--%s is for the built-in graph; a graph file takes --set name=value", flag.Name)
		}
	})
	switch folder, notThere := os.Stat(cmp.Or(s.service.Files, "/")); {
	case err != nil:
		return nil, err
	case s.service.MaxCameras < 0:
		return nil, errors.New("--max-cameras cannot be negative")
	case s.stopTimeout <= 0:
		return nil, errors.New("--stop-timeout must be more than 0")
	case notThere != nil || !folder.IsDir():
		return nil, fmt.Errorf("--files: there is no folder %s", s.service.Files)
	}
	if s.service.Data == "" && s.service.NATS.URL == "" {
		if s.service.Data, err = stateFolder(); err != nil {
			return nil, err
		}
	}
	s.http.Token, s.http.Log = os.Getenv("FRAMELOOM_TOKEN"), s.log
	if s.tokenFile != "" {
		text, err := textfile.Read(s.tokenFile, 4096)
		if err != nil {
			return nil, fmt.Errorf("--token-file %w", err)
		}
		if s.http.Token = strings.TrimSpace(string(text)); s.http.Token == "" {
			return nil, fmt.Errorf("--token-file %s is empty", s.tokenFile)
		}
	}
	return s.http.Check()
}

// stateFolder follows the XDG Base Directory Specification.
func stateFolder() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "frameloom"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home folder to remember cameras in; give --data")
	}
	return filepath.Join(home, ".local", "state", "frameloom"), nil
}

// load reads and checks the graph, anew each time.
func (s *serving) load(args []string) (*graphs.Plan, error) {
	if len(args) == 0 {
		set, wrong := parseSet(s.pairs)
		g, err := detectGraphFor(s.detection, nil)
		if err := cmp.Or(wrong, err); err != nil {
			return nil, err
		}
		return checkDetectGraph(g, set)
	}
	g, set, err := loadGraph(args[0], s.pairs)
	if err != nil {
		return nil, err
	}
	required := slices.ContainsFunc(g.Params, func(p graphs.Param) bool { return p.Name == "source" && p.Default == nil })
	if _, given := set["source"]; required && !given {
		set["source"] = graphs.Value{List: true}
	}
	return s.checkToRun(args[0], g, set)
}

// serve runs the service until a signal stops it.
func (s *serving) serve(front *server.Checked) error {
	stopped, unhook := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer unhook()
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	signal.Ignore(syscall.SIGPIPE) // a reader that leaves is then an error of the write

	unread, readerLeft := context.WithCancel(context.Background())
	defer readerLeft()
	s.service.ReaderLeft = readerLeft

	running, err := service.New(s.service)
	if err != nil {
		return err
	}
	listening, err := front.Serve(running, s.service.Wall)
	if err != nil {
		return errors.Join(err, running.Close(s.stopTimeout))
	}
	defer listening.Close(time.Second / 2)
	defer s.service.Wall.Close()
	defer s.takeJobs(stopped)()

	// Opening and reloading may hang, and must not keep a signal from being heard.
	failed := make(chan error, 1)
	go func() {
		if err := running.Start(); err != nil {
			failed <- err
			return
		}
		s.opened.Store(true)
		where := slog.String("data", s.service.Data)
		if s.service.NATS.URL != "" {
			where = slog.String("worker", s.service.Name)
		}
		s.log.Info(fmt.Sprintf("serving at %s/", listening.URL), where)
		if front.Exposed {
			s.log.Warn("the token and cameras' passwords cross the network unencrypted; give --tls-cert and --tls-key, or use a proxy that has TLS")
		}
		for {
			select {
			case <-reloads:
				go running.Reload(stopped) //nolint:errcheck // it tells the log itself
			case <-stopped.Done():
				return
			}
		}
	}()
	var why string
	select {
	case err := <-failed:
		return errors.Join(err, running.Close(s.stopTimeout))
	case <-unread.Done():
		err, why = context.Canceled, "nothing reads the results any more: finishing the outputs, within %s"
	case <-stopped.Done():
		why = "finishing the outputs, within %s; a second signal stops at once"
	}
	unhook() // the next signal ends the process
	closed := make(chan error)
	go func() { closed <- running.Close(s.stopTimeout) }()
	s.log.Info(fmt.Sprintf(why, s.stopTimeout))
	return cmp.Or(<-closed, err)
}
