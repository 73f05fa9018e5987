package cmd

import (
	"io"
	"sync"
	"time"
)

const (
	// mostQueued is the bytes of the log that wait for a reader, and lastWords how long the end of the process waits for one.
	mostQueued = 1 << 20
	lastWords  = time.Second
)

// queue is a writer that never waits. Each write is kept whole, or else dropped and counted.
type queue struct {
	to io.Writer
	// lost is told of the dropped writes once there is room again. It may write.
	lost func(count int)

	mu      sync.Mutex
	waiting [][]byte
	size    int
	dropped int
	// idle is closed when all has been written, and is nil while nothing is being written.
	idle chan struct{}
}

func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size >= mostQueued {
		q.dropped++
		return len(line), nil
	}
	q.waiting, q.size = append(q.waiting, append([]byte(nil), line...)), q.size+len(line)
	if q.idle == nil {
		q.idle = make(chan struct{})
		go q.drain()
	}
	return len(line), nil
}

func (q *queue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		lines, size := q.waiting, q.size
		q.waiting = nil
		q.mu.Unlock()
		for _, line := range lines {
			_, _ = q.to.Write(line) // there is nowhere else to say so
		}
		q.mu.Lock()
		q.size -= size
		if dropped := q.dropped; dropped > 0 && q.size < mostQueued {
			q.dropped = 0
			q.mu.Unlock()
			q.lost(dropped)
			q.mu.Lock()
		}
	}
	close(q.idle)
	q.idle = nil
}

// flush waits, for a time at most, until all has been written.
func (q *queue) flush(limit time.Duration) {
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(limit):
		}
	}
}
