package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/internal/jobs"
	"github.com/frameloom/frameloom/internal/modelstore"
)

const mostJobs = 256

func (s *serving) addJobFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.jobs.AtOnce, "jobs", 1, "how many submitted `files` a worker with --files takes at once; 0 is none")
	flags.StringSliceVar(&s.jobs.Permit.Allowed, "job-allow", nil, "`names` of further units, hf: models and files that submitted graphs may use")
}

func (s *serving) checkJobFlags(flags *pflag.FlagSet) error {
	switch asked := flags.Changed("jobs") && s.jobs.AtOnce > 0 || flags.Changed("job-allow"); {
	case s.jobs.AtOnce < 0 || s.jobs.AtOnce > mostJobs:
		return fmt.Errorf("--jobs must be from 0 to %d", mostJobs)
	case asked && (s.service.NATS.URL == "" || s.service.Files == ""):
		return errors.New("--jobs and --job-allow are for a worker of a fleet that may read files; give --nats and --files too")
	}
	return nil
}

// takeJobs works on submitted files until ctx ends or stop is called, which waits until they are handed back.
func (s *serving) takeJobs(ctx context.Context) (stop func()) {
	w, config := &s.jobs, s.service
	if w.AtOnce == 0 || config.NATS.URL == "" || config.Files == "" {
		return func() {}
	}
	model, _ := s.detection.GetString("model")
	w.Permit.Files, w.Permit.Allowed = config.Files, append(w.Permit.Allowed, cmp.Or(model, modelstore.DefaultRef()))
	w.NATS, w.Name, w.Cores, w.DeviceMemory, w.Log = config.NATS, config.Name, config.Engine.Workers, config.Engine.DeviceMemory, s.log
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.Run(ctx)
	}()
	return func() { cancel(); <-done }
}

func runJobsCommand() *cobra.Command {
	return &cobra.Command{Use: jobs.ChildCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return jobs.RunChild() }}
}
