package graphs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// Pos is a place in a graph file. It is zero in a graph that was built in Go.
type Pos struct {
	File         string
	Line, Column int
}

// Mistake is one thing that is wrong with a graph.
type Mistake struct {
	Pos
	Message string
}

func (m Mistake) String() string {
	switch {
	case m.File == "":
		return m.Message
	case m.Line == 0:
		return m.File + ": " + m.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", m.File, m.Line, m.Column, m.Message)
}

// Mistakes is the error of a wrong graph. It matches [flowunit.ErrInvalid].
type Mistakes []Mistake

// maxMistakes bounds the work that a file which is no graph at all can cause.
const maxMistakes = 100

// Error gives one mistake a line.
func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = mistake.String()
	}
	if m.full() {
		lines = append(lines, fmt.Sprintf("stopped after %d mistakes", maxMistakes))
	}
	return strings.Join(lines, "\n")
}

func (m Mistakes) Unwrap() error { return flowunit.ErrInvalid }

func (m Mistakes) full() bool { return len(m) >= maxMistakes }

func (m *Mistakes) add(pos Pos, format string, args ...any) {
	if m.full() {
		return
	}
	if mistake := (Mistake{pos, fmt.Sprintf(format, args...)}); !slices.Contains(*m, mistake) {
		*m = append(*m, mistake)
	}
}

// misspells reports whether a hint would offer the name meant for the one written. That the former is missing is then no news.
func misspells(written, meant string) bool {
	return strings.HasSuffix(suggest.Hint(written, []string{meant}), "?")
}

// mostListed is the most names in a message's list.
const mostListed = 8

// inWords lists names as "a, b and c", with a conjunction of choice.
func inWords(names []string, conjunction string) string {
	if len(names) > mostListed {
		names = append(names[:mostListed-1:mostListed-1], fmt.Sprint(len(names)-mostListed+1, " more"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
	}
	return strings.Join(names, "")
}

// err returns the mistakes in the order of the file, or nil.
func (m Mistakes) err() error {
	if len(m) == 0 {
		return nil
	}
	slices.SortStableFunc(m, func(a, b Mistake) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return m
}
