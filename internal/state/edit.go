package state

import (
	"bytes"
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// Editor returns the camera that is wanted in place of the stored one. Nil is none. It may be called more than once.
type Editor func(stored *Camera) (*Camera, error)

// Edit adds, changes or removes a camera, which with its name may take 256 KiB. No other worker's change comes
// between the reading and the writing. A watch of the cameras has seen the change once it is at the revision returned.
func (s *Store) Edit(ctx context.Context, name string, edit Editor) (revision uint64, err error) {
	if s.conn != nil {
		return s.editShared(ctx, name, edit)
	}
	err = s.use(ctx, func(ctx context.Context) error {
		before, err := read(ctx, s.cameras, Key(name))
		if err != nil {
			return err
		}
		after, err := before.edited(name, edit)
		if err == nil && !bytes.Equal(before.value, after.value) {
			if err = s.host.admit(); err != nil {
				return err
			}
			if err = s.write(ctx, after); err != nil {
				s.undo = &before
				_ = s.mend() // every later call tries again, and reports it
			}
		}
		if err == nil {
			revision = latest(ctx, s.cameras)
		}
		return err
	})
	return revision, err
}

// entry is a key and its value, which is nil if there is none, as of a revision.
type entry struct {
	key      string
	value    []byte
	revision uint64
}

func read(ctx context.Context, bucket jetstream.KeyValue, key string) (entry, error) {
	stored, err := bucket.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return entry{key: key}, nil
	} else if err != nil {
		return entry{}, err
	}
	return entry{key, stored.Value(), stored.Revision()}, nil
}

// edited refuses a value that this version does not understand, so that none is ever replaced.
func (e entry) edited(name string, edit Editor) (entry, error) {
	var stored *Camera
	if e.value != nil {
		_, camera, err := Decode(e.value)
		if err != nil {
			return e, err
		}
		stored = &camera
	}
	wanted, err := edit(stored)
	if e.value = nil; err == nil && wanted != nil {
		e.value, err = encode(name, *wanted)
	}
	return e, err
}

// write fails if the key has changed since the entry's revision.
func (e entry) write(ctx context.Context, bucket jetstream.KeyValue) (err error) {
	switch {
	case e.value == nil:
		err = bucket.Delete(ctx, e.key, jetstream.LastRevision(e.revision))
	case e.revision == 0:
		_, err = bucket.Create(ctx, e.key, e.value)
	default:
		_, err = bucket.Update(ctx, e.key, e.value, e.revision)
	}
	return err
}

// latest returns a bucket's revision, which a removal does not tell. It is 0 if unknown, which undoes no change.
func latest(ctx context.Context, bucket jetstream.KeyValue) uint64 {
	status, _ := bucket.Status(ctx)
	if status, ok := status.(*jetstream.KeyValueBucketStatus); ok {
		return status.StreamInfo().State.LastSeq
	}
	return 0
}
