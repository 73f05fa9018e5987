package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
)

const defaultQuota = 10e9

// shelf is a folder of recordings under one quota, for all the nodes that write there. Its lock is never held over the disk.
type shelf struct {
	dir string
	log *slog.Logger

	mu     sync.Mutex
	claims map[context.Context]*claim // by graph
	quota  int64
	// writing has the bytes so far of the files that are open, and finished those that the janitor has yet to note.
	writing  map[string]int64
	finished []entry
	// due says that the janitor has more to do, and sweeping that it runs.
	due, sweeping bool
	janitor       sync.WaitGroup

	// These are the janitor's own.
	files   []entry // oldest first
	bytes   int64
	scanned time.Time
}

type entry struct {
	name  string
	made  time.Time
	bytes int64
}

// claim is one graph's quota, as its node by gave it, or 0.
type claim struct {
	nodes int
	quota int64
	by    string
}

func newShelf(dir string, log *slog.Logger) *shelf {
	return &shelf{dir: dir, log: log, claims: map[context.Context]*claim{}, writing: map[string]int64{}}
}

func (s *shelf) claim(node *flowunit.Node, quota int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := cmp.Or(s.claims[node.Context], new(claim))
	if quota != 0 {
		if c.quota != 0 && c.quota != quota {
			return fmt.Errorf("node %s gives the folder %s another quota; a folder has one, so give it once or use two folders", c.by, s.dir)
		}
		c.quota, c.by = quota, node.Name
	}
	c.nodes++
	s.claims[node.Context] = c
	s.settle()
	return nil
}

func (s *shelf) unclaim(node *flowunit.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.claims[node.Context]
	if c.nodes--; c.nodes == 0 {
		delete(s.claims, node.Context)
	}
	s.settle()
}

// settle takes the largest quota while graphs overlap, so that a reload which fails deletes nothing.
func (s *shelf) settle() {
	if len(s.claims) > 0 {
		s.quota = 0
	}
	for _, c := range s.claims {
		s.quota = max(s.quota, cmp.Or(c.quota, defaultQuota))
	}
}

// create opens a new recording, which the quota spares until done is called.
func (s *shelf) create(stem string, frame int64, ending string) (*os.File, error) {
	if err := os.MkdirAll(s.dir, 0o777); err != nil { // it may have been deleted
		return nil, err
	}
	for at := time.Now(); ; at = at.Add(time.Millisecond) {
		file, err := os.OpenFile(filepath.Join(s.dir, fileName(stem, frame, at, ending)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			s.grown(file, 0)
		}
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}

// grown notes the size of a recording that is open.
func (s *shelf) grown(file *os.File, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := filepath.Base(file.Name())
	if before, known := s.writing[name]; !known || before != bytes {
		if s.writing[name] = bytes; bytes > 0 {
			s.sweepSoon()
		}
	}
}

// done notes a recording that has been closed, or deletes one that is given as empty.
func (s *shelf) done(file *os.File, bytes int64) {
	if bytes == 0 {
		_ = os.Remove(file.Name()) // one that stays is found by a later scan
	}
	name := filepath.Base(file.Name())
	made, _ := madeAt(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.writing, name); bytes > 0 {
		s.finished = append(s.finished, entry{name, made, bytes})
		s.sweepSoon()
	}
}

// sweepSoon is called only for writes, which begin when all the nodes of a graph have given their quotas.
func (s *shelf) sweepSoon() {
	if s.due = true; !s.sweeping {
		s.sweeping = true
		s.janitor.Go(func() {
			for s.sweep() {
			}
		})
	}
}

// Close waits for the janitor.
func (s *shelf) Close() error {
	await(&s.janitor)
	return nil
}

func byAge(a, b entry) int { return cmp.Or(a.made.Compare(b.made), cmp.Compare(a.name, b.name)) }

// sweep deletes the oldest recordings until the rest fit. It returns false if there was no call for that.
func (s *shelf) sweep() bool {
	s.mu.Lock()
	due, finished, room := s.due, s.finished, s.quota
	s.due, s.sweeping, s.finished = false, due, nil
	for _, bytes := range s.writing {
		room -= bytes
	}
	s.mu.Unlock()
	if !due {
		return false
	}
	for _, e := range finished {
		if i, found := slices.BinarySearchFunc(s.files, e, byAge); found {
			s.bytes += e.bytes - s.files[i].bytes
			s.files[i] = e
		} else {
			s.files, s.bytes = slices.Insert(s.files, i, e), s.bytes+e.bytes
		}
	}
	// People move files away, and other processes add theirs.
	if age := time.Since(s.scanned); age > 10*time.Minute || age > time.Minute && s.bytes > room {
		s.scan()
	}
	var refusal error
	for s.bytes > room && len(s.files) > 0 {
		if err := os.Remove(filepath.Join(s.dir, s.files[0].name)); !errors.Is(err, fs.ErrNotExist) {
			refusal = cmp.Or(refusal, err)
		}
		s.files, s.bytes = s.files[1:], s.bytes-s.files[0].bytes
	}
	if refusal != nil {
		s.log.Warn(fmt.Sprintf("%s stays over its quota: %v", s.dir, refusal))
	}
	return true
}

// scan finds the recordings that are not being written here.
func (s *shelf) scan() {
	listed, _ := os.ReadDir(s.dir) // if it cannot be read, nothing is deleted
	s.files, s.bytes, s.scanned = nil, 0, time.Now()
	for _, file := range listed {
		made, ours := madeAt(file.Name())
		if !ours || !file.Type().IsRegular() {
			continue
		}
		s.mu.Lock()
		_, open := s.writing[file.Name()]
		s.mu.Unlock()
		if info, err := file.Info(); err == nil && !open {
			s.files, s.bytes = append(s.files, entry{file.Name(), made, info.Size()}), s.bytes+info.Size()
		}
	}
	slices.SortFunc(s.files, byAge)
}
