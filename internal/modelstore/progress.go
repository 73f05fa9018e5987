package modelstore

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// quietBelow spares the user progress lines for config files.
const quietBelow = 256 << 10

// progress reports one download: as a redrawn line on a terminal, else as a line each quarter.
type progress struct {
	out         io.Writer
	terminal    bool
	name        string
	done, total int64
	drawn       time.Time
}

func (s *Store) startProgress(b blob) *progress {
	p := &progress{out: io.Discard, name: b.name, total: max(b.size, 1)}
	if s.Log != nil && b.size >= quietBelow {
		s.logf("Downloading %s (%s) from %s", b.name, megabytes(b.size), b.url.Host)
		f, ok := s.Log.(*os.File)
		p.out, p.terminal = s.Log, ok && term.IsTerminal(int(f.Fd()))
	}
	return p
}

func (p *progress) add(n int) {
	before := p.done
	p.done += int64(n)
	switch {
	case p.terminal && (p.done == p.total || time.Since(p.drawn) > 100*time.Millisecond):
		p.drawn = time.Now()
		_, _ = fmt.Fprintf(p.out, "\r%s", p)
	case !p.terminal && 4*p.done/p.total > 4*before/p.total:
		_, _ = fmt.Fprintln(p.out, p)
	}
}

func (p *progress) end() {
	if !p.drawn.IsZero() {
		_, _ = fmt.Fprintln(p.out)
	}
}

func (p *progress) String() string {
	return fmt.Sprintf("  %s: %3d%% of %s", p.name, 100*p.done/p.total, megabytes(p.total))
}

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }
