package python

import (
	"bytes"
	"log/slog"
	"strings"
)

const longestLine = 16 << 10

// output puts what a process prints into the log, line by line.
type output struct {
	log  *slog.Logger
	node string
	line []byte
	// last may be read once the process has ended.
	last string
}

func (o *output) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		if o.line = append(o.line, part...); bytes.HasSuffix(part, []byte("\n")) || len(o.line) > longestLine {
			o.flush()
		}
	}
	return len(text), nil
}

func (o *output) flush() {
	line := bytes.TrimRight(o.line, "\r\n ")
	if line = line[bytes.LastIndexByte(line, '\r')+1:]; len(line) > 0 { // of a progress bar, only its last state
		var isError bool
		if o.last, isError = strings.CutPrefix(string(line), unfit); !isError {
			o.log.Info(o.last, "node", o.node)
		}
	}
	o.line = o.line[:0]
}
