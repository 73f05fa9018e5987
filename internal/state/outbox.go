package state

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/internal/outbox"
)

// spare is the room that events leave on a disk, so that cameras can still be changed.
const spare = 4 * room

// Outbox returns where events wait for their delivery, until the store is closed.
func (s *Store) Outbox() *outbox.Box {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch host := s.host.(type) {
	case nil:
		closed := outbox.New(nil)
		closed.Close()
		return closed
	case *embedded:
		return host.spool.box
	default:
		return outbox.New(sharedHost{host})
	}
}

// HasOutbox reports whether events may have been stored. If not, asking the outbox would start a server for nothing.
func (s *Store) HasOutbox() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if host, ok := s.host.(*embedded); ok {
		_, err := os.Stat(host.spool.server.folder.path)
		return err == nil
	}
	return s.host != nil
}

// spool is the outbox of a folder. It has a server of its own, since a write that fails takes a restart,
// in which the cameras should have no part.
type spool struct {
	box    *outbox.Box
	server *embedded
	// parent is a path on the same disk that exists before the server has started.
	parent string
}

func newSpool(dir string, log *slog.Logger) *spool {
	s := &spool{parent: dir, server: &embedded{folder: &folder{path: filepath.Join(dir, outboxFolder)}, log: serverLog{to: log}}}
	s.box = outbox.New(s)
	return s
}

func (s *spool) JetStream() (jetstream.JetStream, int, error) {
	js, err := s.server.jetStream()
	return js, s.server.replicas(), err
}

// Admit goes by the disk's own figure, which is cheap enough for every event. A quota shows only as a failed write.
func (s *spool) Admit() error {
	var disk unix.Statfs_t
	if err := unix.Statfs(s.parent, &disk); err == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < spare {
		return ErrFull
	}
	return nil
}

func (s *spool) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	return s.server.watch(ctx)
}

func (s *spool) Reset(failure error) error {
	if failure = s.server.reset(failure); errors.Is(failure, ErrFull) {
		return ErrFull // the rest is advice about a change
	}
	return failure
}

func (s *spool) close() {
	s.box.Close()
	s.server.stop()
}

// sharedHost is an outbox's view of a server elsewhere, which looks after its own disk and its connection.
type sharedHost struct{ host host }

func (s sharedHost) JetStream() (jetstream.JetStream, int, error) {
	js, err := s.host.jetStream()
	return js, s.host.replicas(), err
}

func (sharedHost) Admit() error { return nil }

func (sharedHost) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (sharedHost) Reset(failure error) error { return failure }
