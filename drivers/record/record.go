// Package record has the units that show what happened: snapshots, clips and rtsp.
package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/patherr"
	"github.com/frameloom/frameloom/stream"
)

// patience is how long a camera's event waits for its file.
const patience = 2 * time.Second

var errStuck = fmt.Errorf("the disk has not answered for %s", patience)

// recorder is what snapshots and clips have in common: a folder under a quota, and an account of what could not be written.
type recorder struct {
	node  *flowunit.Node
	shelf *shelf
	// what is the kind of file, in words.
	what     string
	failures *prometheus.CounterVec

	mu     sync.Mutex
	told   time.Time
	untold int
	lost   error // the first failure for a source that is not live
}

func validate(path flowunit.Path, quota size) error {
	if path == "" || path == "-" {
		return errors.New("path must name a folder")
	}
	_, err := quota.bytes("quota")
	return err
}

func (r *recorder) open(node *flowunit.Node, what string, path flowunit.Path, quota size) (err error) {
	r.node, r.what, node.Tuning.Waits = node, what, node.Live
	if r.failures, err = node.Counter("recordings_failed_total", "Snapshots and clips that could not be written, or not whole.", "source", "node"); err != nil {
		return err
	}
	dir, err := filepath.Abs(string(path))
	if err != nil {
		return err
	}
	if err = os.MkdirAll(dir, 0o777); err == nil {
		err = unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK)
	}
	if err != nil && !errors.Is(err, syscall.ENOSPC) { // cameras are analysed on a full disk too
		return fmt.Errorf("cannot write in %s: %w", path, patherr.Cause(err))
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	node.Files.WritesInto(dir)
	folder, _ := flowunit.Share(node, dir, func() (*shelf, error) { return newShelf(dir, node.Log), nil })
	bytes, _ := quota.bytes("quota") // Validate has tried it
	if err := folder.claim(node, bytes); err != nil {
		return flowunit.Invalid(err)
	}
	r.shelf = folder
	return nil
}

// reporter returns what counts a stream's failures, from 0, and logs them.
func (r *recorder) reporter(st *stream.Stream) func(error) {
	counter := r.failures.WithLabelValues(st.Label(r.node.Source), r.node.Name)
	return func(err error) {
		const pause = 10 * time.Second
		counter.Inc()
		if _, ok := errors.AsType[*fs.PathError](err); ok {
			err = patherr.Cause(err)
		}
		err = fmt.Errorf("cannot write a %s of %s in %s: %w", r.what, st.Name, r.shelf.dir, err)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.lost == nil && !st.Live {
			r.lost = err
		}
		if r.untold++; time.Since(r.told) >= pause {
			r.node.Log.Warn(err.Error(), "times", r.untold)
			r.told, r.untold = time.Now(), 0
		}
	}
}

// close fails if a file's event lacks its recording, since another run can make that good.
func (r *recorder) close() error {
	if r.shelf != nil {
		r.shelf.unclaim(r.node)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lost
}

// await waits for a group, but not for a disk that is stuck.
func await(group *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(2 * patience):
	}
}
