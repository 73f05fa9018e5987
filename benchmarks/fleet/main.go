// Command fleet simulates many workers in one process, on a real cluster of three NATS servers on loopback,
// and prints how long the fleet takes to settle and what its control traffic is.
//
// The workers are those of package fleet, each with its own connection. A camera is light: it is only noted where it runs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
	"github.com/frameloom/frameloom/internal/state"
)

func main() {
	s := &simulation{}
	flag.IntVar(&s.cameras, "cameras", 1000, "the number of cameras")
	workers := flag.Int("workers", 50, "the number of workers, at least 3")
	rest := flag.Duration("rest", 10*time.Second, "how long the traffic at rest is measured")
	flag.Parse()
	if err := s.run(max(3, *workers), *rest); err != nil {
		log.Fatal(err)
	}
}

type worker struct {
	store  *state.Store
	member *fleet.Member
	// The simulation's mutex guards these.
	held map[string]fleet.Camera
	dead bool
}

type simulation struct {
	cameras, capacity int
	url               string

	mu      sync.Mutex
	workers []*worker
	starts  int
}

func (s *simulation) run(workers int, rest time.Duration) error {
	dir, err := os.MkdirTemp("", "fleet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cluster, err := natstest.Launch(dir, 3, "")
	if err != nil {
		return err
	}
	defer cluster.Close()
	defer func() {
		for _, w := range s.workers {
			s.end(w, true)
		}
	}()
	s.url, s.capacity = cluster.URL, 2*s.cameras/workers+1
	if err := s.store(); err != nil {
		return err
	}
	fmt.Printf("%d cameras on %d workers\n\n| Event | Seconds | Cameras started | Messages | kB | Messages a second for a worker |\n|---|---|---|---|---|---|\n", s.cameras, workers)
	for _, phase := range []struct {
		name string
		do   func() error
	}{
		{"all start at once", func() error { return s.start(workers) }},
		{"at rest", func() error { time.Sleep(rest); return nil }},
		{"a worker dies", func() error { s.end(s.workers[0], false); return nil }},
		{"a worker joins", func() error { return s.start(1) }},
		{"a worker stops", func() error { s.end(s.workers[1], true); return nil }},
	} {
		if err := s.measure(phase.name, phase.do); err != nil {
			return fmt.Errorf("%s: %w", phase.name, err)
		}
	}
	return nil
}

func (s *simulation) connect() (*state.Store, error) {
	return state.Connect(natsconn.Config{URL: s.url}, slog.New(slog.DiscardHandler))
}

func (s *simulation) store() error {
	store, err := s.connect()
	if err != nil {
		return err
	}
	for i := 0; i < s.cameras && err == nil; i++ {
		_, err = store.Edit(context.Background(), fmt.Sprint("camera ", i), func(*state.Camera) (*state.Camera, error) {
			return &state.Camera{URL: fmt.Sprintf("rtsp://camera-%d.invalid/stream1", i), Username: "viewer", Password: "0123456789abcdef"}, nil
		})
	}
	return errors.Join(err, store.Close())
}

func (s *simulation) start(count int) error {
	var all errgroup.Group
	for range count {
		all.Go(func() (err error) {
			w := &worker{}
			if w.store, err = s.connect(); err != nil {
				return err
			}
			run := func(held map[string]fleet.Camera) []<-chan struct{} { s.note(w, held); return nil }
			if w.member, err = fleet.Join(fleet.Config{Store: w.store, Capacity: s.capacity, Run: run, Log: slog.New(slog.DiscardHandler)}); err != nil {
				return errors.Join(err, w.store.Close())
			}
			s.mu.Lock()
			s.workers = append(s.workers, w)
			s.mu.Unlock()
			w.member.Offer(context.Background(), "")
			return nil
		})
	}
	return all.Wait()
}

func (s *simulation) note(w *worker, held map[string]fleet.Camera) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, camera := range held {
		if w.held[name].Lease != camera.Lease {
			s.starts++
		}
	}
	w.held = maps.Clone(held)
}

// end stops a worker. One that dies loses its connection first, and so tells nobody.
func (s *simulation) end(w *worker, politely bool) {
	s.mu.Lock()
	w.dead = true
	s.mu.Unlock()
	if !politely {
		w.store.Conn().Close()
	}
	w.member.Close()
	_ = w.store.Close() // closing a connection never fails
}

type totals struct{ starts, messages, bytes int }

// look returns the totals, of traffic both ways, and whether each camera runs once and the workers' shares are within one of each other.
func (s *simulation) look() (sum totals, settled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	running, shares, held := map[string]bool{}, []int{}, 0
	for _, w := range s.workers {
		stats := w.store.Conn().Stats()
		sum.messages, sum.bytes = sum.messages+int(stats.InMsgs+stats.OutMsgs), sum.bytes+int(stats.InBytes+stats.OutBytes)
		if !w.dead {
			for name := range w.held {
				running[name] = true
			}
			shares, held = append(shares, len(w.held)), held+len(w.held)
		}
	}
	sum.starts = s.starts
	return sum, len(running) == s.cameras && held == s.cameras && slices.Max(shares)-slices.Min(shares) <= 1
}

func (s *simulation) measure(name string, do func() error) error {
	before, _ := s.look()
	began := time.Now()
	if err := do(); err != nil {
		return err
	}
	for _, settled := s.look(); !settled; _, settled = s.look() {
		if time.Since(began) > 2*time.Minute {
			return errors.New("the fleet has not settled in two minutes")
		}
		time.Sleep(20 * time.Millisecond)
	}
	took := time.Since(began)
	if name != "at rest" {
		time.Sleep(time.Second) // for the last news to reach every worker
	}
	after, _ := s.look()
	messages := after.messages - before.messages
	fmt.Printf("| %s | %.1f | %d | %d | %d | %.1f |\n", name, took.Seconds(), after.starts-before.starts, messages, (after.bytes-before.bytes)/1000,
		float64(messages)/time.Since(began).Seconds()/float64(len(s.workers)))
	return nil
}
