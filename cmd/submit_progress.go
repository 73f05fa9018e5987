package cmd

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/jobs"
)

// showProgress draws a batch's progress on a terminal, or else logs it now and then, until stop is called.
func (a *app) showProgress(progress func() jobs.Progress) (stop func()) {
	const patience = 10 * time.Second
	drawn, period := a.console.terminal && !a.quiet && a.logFormat == textFormat, 2*time.Second
	if drawn {
		period = 200 * time.Millisecond
	}
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		defer a.console.setBar("")
		began, left, begun, last := time.Now(), progress().Left(), false, ""
		for tick := time.Tick(period); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			p := progress()
			if begun = begun || p.Left() < left || len(p.Running) > 0; !begun && time.Since(began) > patience {
				begun = true
				a.log.Warn("no worker has taken a file yet: all are busy, or none runs as frameloom serve --nats URL --files DIR")
			}
			if line := batchCounts(p) + batchRunning(p); drawn {
				a.console.setBar(line)
			} else if line != last {
				last = line
				a.log.Info(line)
			}
		}
	})
	return func() { cancel(); showing.Wait() }
}

func batchCounts(p jobs.Progress) string {
	text := fmt.Sprintf("%d of %s done", p.Earlier+p.Done, count(p.Files, "file"))
	for i, n := range []int{p.Earlier, p.Failed, p.Aside} {
		if n > 0 {
			text += fmt.Sprintf([]string{" (%d earlier)", ", %d failed", ", %d set aside"}[i], n)
		}
	}
	return text
}

func batchRunning(p jobs.Progress) string {
	const most = 6
	if len(p.Running) == 0 {
		return ""
	}
	var parts []string
	for _, r := range p.Running[:min(most, len(p.Running))] {
		// Quoted, since a bar is written as it is, and names may hold what a terminal would obey.
		parts = append(parts, fmt.Sprintf("%q %.0f%% on %q", r.Name[strings.LastIndex(r.Name, "/")+1:], 100*r.Share, r.Worker))
	}
	if len(p.Running) > most {
		parts = append(parts, "...")
	}
	return fmt.Sprintf(", %d running: %s", len(p.Running), strings.Join(parts, ", "))
}
