package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/frameloom/frameloom/internal/patherr"
)

const (
	lockName, reserveName, serverFolder, outboxFolder = "lock", "reserve", "jetstream", "outbox"
	// room is more than a change needs.
	room = 2 * largestRecord
	// reserved is what recovery needs: after a failed write or a kill, the server copies a block of up to 4 MiB.
	reserved = 4<<20 + room
)

// folder is a private folder that this process alone uses.
type folder struct {
	path string
	lock *flock.Flock
}

func claim(path string) (*folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, patherr.Cause(err)
	}
	if err := checkOurs(path); err != nil {
		return nil, err
	}
	f := &folder{path, flock.New(filepath.Join(path, lockName), flock.SetPermissions(0o600))}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, patherr.Cause(err)
	} else if !locked {
		return nil, errors.New("another Frameloom is using this folder; stop it, or give another folder")
	}
	if err := f.makePrivate(); err != nil {
		return nil, errors.Join(fmt.Errorf("it holds passwords, and cannot be made private: %w", err), f.lock.Close())
	}
	return f, nil
}

// checkOurs refuses a folder that has another use, since making it private would shut others out.
func checkOurs(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSticky != 0 {
		return errors.New("all users share it; give a folder inside it")
	}
	entries, err := os.ReadDir(path)
	ours, foreign := 0, false
	for _, entry := range entries {
		switch entry.Name() {
		case lockName, serverFolder:
			ours++
		case reserveName, outboxFolder, "lost+found":
		default:
			foreign = true
		}
	}
	if foreign && ours < 2 {
		return errors.New("it holds other files, and would be made private; give a new or empty folder")
	}
	return patherr.Cause(err)
}

// makePrivate leaves the modes of others' files in the folder alone: its own mode shields them.
func (f *folder) makePrivate() error {
	err := os.Chmod(f.path, 0o700)
	for _, name := range []string{lockName, reserveName, serverFolder, outboxFolder} {
		err = errors.Join(err, filepath.Walk(filepath.Join(f.path, name), func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode()&fs.ModeSymlink == 0 && info.Mode()&0o077 != 0 {
				err = os.Chmod(path, info.Mode()&0o700)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	}
	return err
}

// reserve proves that there is room for a change, and holds the room for a recovery.
// It writes noise, since figures of free space know nothing of quotas, and zeros may be compressed.
func (f *folder) reserve() error {
	file, err := os.OpenFile(filepath.Join(f.path, reserveName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return f.explain(err)
	}
	defer file.Close()
	held, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	added, err := io.CopyN(file, rand.Reader, reserved+room-min(held, reserved))
	if err == nil {
		err = file.Sync()
	}
	return f.explain(errors.Join(err, file.Truncate(min(held+added, reserved))))
}

// prepareRecovery gives up the reserve, and the index that a failing server left. The next makes one from the messages.
func (f *folder) prepareRecovery() {
	for _, path := range append(f.stored("*", "index.db"), filepath.Join(f.path, reserveName)) {
		_ = os.Remove(path)
	}
}

// stored returns the files that match a pattern, of the streams whose names end in name.
func (f *folder) stored(name, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(f.path), serverFolder+"/*/streams/*"+name+"/msgs/"+pattern)
	for i, path := range paths {
		paths[i] = filepath.Join(f.path, path)
	}
	return paths
}

// explain recognises a full disk by its words, which are all that the server passes on.
func (f *folder) explain(err error) error {
	for _, cause := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		if err != nil && strings.Contains(err.Error(), cause.Error()) {
			return fmt.Errorf("%w (%w), so nothing was changed; make room for %s and try again", ErrFull, cause, f.path)
		}
	}
	return err
}

// holdsMessages reports whether a bucket has stored anything, whatever the server makes of it.
func (f *folder) holdsMessages(bucket string) bool {
	for _, block := range f.stored(bucket, "*.blk") {
		if info, err := os.Stat(block); err == nil && info.Size() > 0 {
			return true
		}
	}
	return false
}
