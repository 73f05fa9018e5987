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
	// timed starts each line with the time, for a log that is read later.
	timed bool
	// queue, if there is one, takes what is written, so that a stalled reader holds nothing up.
	queue *queue

	mu  sync.Mutex
	bar string
}

func newConsole(file *os.File) *console {
	return &console{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

func (c *console) Write(text []byte) (int, error) {
	if c.queue != nil {
		return c.queue.Write(text)
	}
	return c.file.Write(text)
}

// flush is called at the end of the process.
func (c *console) flush() {
	if c.queue != nil {
		c.queue.flush(lastWords)
	}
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
	_, _ = c.Write([]byte(text)) // there is nowhere else to say so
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

// Handle writes "SOURCE: MESSAGE: CAUSE (NAME=VALUE ...)", after the program's name or the time.
func (h withAttrs) Handle(_ context.Context, r slog.Record) error {
	line := "frameloom: "
	if h.timed {
		line = r.Time.Format("2006-01-02 15:04:05.000 ")
	}
	if r.Level == slog.LevelWarn {
		line += "warning: "
	} else if r.Level == slog.LevelError && h.timed {
		line += "error: "
	}
	r = r.Clone()
	r.AddAttrs(h.attrs...)
	message := r.Message
	var others []string
	for attr := range r.Attrs {
		switch value := attr.Value.Resolve().String(); {
		case attr.Key == "source":
			message = value + ": " + message
		case attr.Key == "cause" || attr.Key == "error":
			message += ": " + value
		case strings.Contains(value, " ") && !strings.Contains(value, "\n") || value == "":
			others = append(others, fmt.Sprintf("%s=%q", attr.Key, value))
		default:
			others = append(others, attr.Key+"="+value)
		}
	}
	if line += message; others != nil {
		line += " (" + strings.Join(others, " ") + ")"
	}
	if h.timed { // so that no text can pass for a record of its own
		line = strings.ReplaceAll(line, "\n", "\n\t")
	}
	h.print(strings.ReplaceAll(line, "\t", "    "))
	return nil
}
