package cmd

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// console is standard error: a log in plain lines, above a progress bar if it is a terminal.
type console struct {
	file     *os.File
	terminal bool
	level    slog.Level

	mu  sync.Mutex
	bar string
}

func newConsole(file *os.File) *console {
	return &console{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

const clearLine = "\r\x1b[K"

func (c *console) print(text string) {
	// File names and labels may hold what a terminal would obey.
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text) + "\n"
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != "" {
		text = clearLine + text + c.bar
	}
	_, _ = c.file.WriteString(text) // there is nowhere else to say so
}

// setBar draws the bar, or removes it if it is empty. It leaves the cursor at the
// start of the line, so that results on the same terminal are written over it.
func (c *console) setBar(bar string) {
	if width, _, err := term.GetSize(int(c.file.Fd())); err == nil && width > 1 && len([]rune(bar)) >= width {
		bar = string([]rune(bar)[:width-1])
	}
	if bar != "" {
		bar += "\r"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if bar != c.bar {
		_, _ = c.file.WriteString(clearLine + bar)
	}
	c.bar = bar
}

func (c *console) Enabled(_ context.Context, level slog.Level) bool { return level >= c.level }
func (c *console) Handle(ctx context.Context, r slog.Record) error {
	return withAttrs{console: c}.Handle(ctx, r)
}
func (c *console) WithAttrs(attrs []slog.Attr) slog.Handler { return withAttrs{c, attrs} }
func (c *console) WithGroup(string) slog.Handler            { return c }

type withAttrs struct {
	*console
	attrs []slog.Attr
}

func (h withAttrs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withAttrs{h.console, append(attrs[:len(attrs):len(attrs)], h.attrs...)}
}

func (h withAttrs) Handle(_ context.Context, r slog.Record) error {
	var line strings.Builder
	line.WriteString("frameloom: ")
	if r.Level == slog.LevelWarn {
		line.WriteString("warning: ")
	}
	line.WriteString(r.Message)
	r = r.Clone()
	r.AddAttrs(h.attrs...)
	for attr := range r.Attrs {
		fmt.Fprintf(&line, " %s", attr)
	}
	h.print(strings.ReplaceAll(line.String(), "\t", "    "))
	return nil
}
