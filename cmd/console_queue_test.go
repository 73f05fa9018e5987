package cmd

import (
	"bytes"
	"io"
	"testing"
	"time"
)

func TestAStalledLogDropsAndCounts(t *testing.T) {
	reader, writer := io.Pipe()
	lost := 0
	q := &queue{to: writer, lost: func(count int) { lost += count }}
	const lines, size = 3000, 1024
	for range lines {
		_, _ = q.Write(bytes.Repeat([]byte("x"), size))
	}
	q.flush(time.Millisecond)
	go func() { q.flush(time.Minute); writer.Close() }()
	if got, _ := io.ReadAll(reader); len(got) != mostQueued || lost != lines-mostQueued/size {
		t.Errorf("%d bytes came, and %d lines were lost", len(got), lost)
	}
}
