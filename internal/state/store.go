// Package state keeps what a service must remember, in NATS JetStream.
//
// A change that returned nil is stored. One that returned an error is not, unless that is [ErrUnreachable].
package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrFull is in the error of a change that the disk had no room for.
var ErrFull = errors.New("the disk is full")

var errClosed = errors.New("the store is closed")

// patience bounds one call of the store, with its repairs.
const patience = 30 * time.Second

// host is where JetStream runs.
type host interface {
	// jetStream returns the connection, starting the server if need be. After a reset it must be asked for again.
	jetStream() (jetstream.JetStream, error)
	// replicas is the number of copies that a new stream should have.
	replicas() int
	// bucket returns a bucket, which it creates if there is none.
	bucket(context.Context, jetstream.KeyValueConfig) (jetstream.KeyValue, error)
	// admit is asked before every change.
	admit() error
	// watch returns a context for a write, which ends when the host knows that it has failed.
	watch(context.Context) (context.Context, context.CancelFunc)
	// reset follows a failed write, and returns its cause. Buckets must be asked for again.
	reset(failure error) error
	close() error
}

// Store holds cameras by name. It is safe for concurrent use.
type Store struct {
	conn *nats.Conn // nil if the server is inside this process

	mu      sync.Mutex
	host    host               // nil once closed
	cameras jetstream.KeyValue // nil after a failed write
	// undo has what a key held before a failed write, which may have reached the disk nevertheless.
	undo *entry
}

// Open opens the store in a folder, which it creates or makes private, with a server inside this process.
// It refuses a folder that is in use, or that a newer version has written.
func Open(dir string, log *slog.Logger) (*Store, error) {
	server, err := embed(dir, log)
	if err == nil {
		s := &Store{host: server}
		if _, err = s.Cameras(context.Background()); err == nil {
			return s, nil
		}
		err = errors.Join(err, server.close())
	}
	return nil, fmt.Errorf("cannot keep state in %s: %w", dir, err)
}

// Cameras returns all cameras by name.
func (s *Store) Cameras(ctx context.Context) (map[string]Camera, error) {
	cameras := map[string]Camera{}
	err := s.use(ctx, func(ctx context.Context) error {
		watcher, err := s.cameras.WatchAll(ctx, jetstream.IgnoreDeletes())
		if err != nil {
			return err
		}
		defer watcher.Stop() //nolint:errcheck // the server drops an idle watcher by itself
		var unreadable error
		for stored := range watcher.Updates() {
			if stored == nil { // the mark after the last
				return unreadable
			}
			name, camera, err := Decode(stored.Value())
			if cameras[name] = camera; err != nil {
				unreadable = err
			}
		}
		return errors.New("the server did not list all cameras")
	})
	if err != nil {
		return nil, err
	}
	return cameras, nil
}

// Bucket returns a bucket, which it creates if there is none. As with [Store.JetStream], ask again after an error.
func (s *Store) Bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		return nil, errClosed
	}
	return s.host.bucket(ctx, config)
}

// CameraBucket returns the bucket of the cameras, to watch. Its values are for [Decode].
func (s *Store) CameraBucket(ctx context.Context) (bucket jetstream.KeyValue, err error) {
	err = s.use(ctx, func(context.Context) error { bucket = s.cameras; return nil })
	return bucket, err
}

// JetStream returns the connection. Ask again after an error: a server inside this process is
// restarted when its disk has refused a write, and the old connection is then closed for good.
func (s *Store) JetStream() (js jetstream.JetStream, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		return nil, errClosed
	}
	return s.host.jetStream()
}

// Replicas is the number of copies that a new stream should have: 1 on one server, and 3 in a cluster.
func (s *Store) Replicas() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		return 1
	}
	return s.host.replicas()
}

// Close stops the server and frees the folder, or closes the connection.
func (s *Store) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		return nil
	}
	if s.undo != nil {
		err = s.mend()
	}
	err, s.host = errors.Join(err, s.host.close()), nil
	return err
}

// use calls do on a sound bucket. Once begun it is not cancelled, since the outcome of a write would be unknown.
func (s *Store) use(ctx context.Context, do func(context.Context) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host == nil {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.mend(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return do(ctx)
}

// mend opens the bucket if need be, and undoes a failed write.
func (s *Store) mend() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s.cameras == nil {
		config := jetstream.KeyValueConfig{Bucket: bucketName, Storage: jetstream.FileStorage}
		if s.cameras, err = s.host.bucket(ctx, config); err != nil {
			s.cameras = nil
			return s.host.reset(err)
		}
	}
	if s.undo == nil {
		return nil
	}
	now, err := read(ctx, s.cameras, s.undo.key)
	if err == nil && !bytes.Equal(now.value, s.undo.value) {
		err = s.write(ctx, entry{s.undo.key, s.undo.value, now.revision})
	}
	if err == nil {
		s.undo = nil
	}
	return err
}

// write is for a server inside this process, which is restarted if it fails.
func (s *Store) write(ctx context.Context, e entry) error {
	ctx, cancel := s.host.watch(ctx)
	defer cancel()
	if err := e.write(ctx, s.cameras); err != nil {
		s.cameras = nil
		return s.host.reset(err)
	}
	return nil
}
