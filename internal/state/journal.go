package state

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/outbox"
)

const (
	journalName, journalSubject, journalFolder = "frameloom-recent", Subjects + "recent.", "recent"
	// journalLength is the number of entries of each kind that are kept, and journalBytes bounds them all.
	journalLength, journalBytes = 1000, 32 << 20
)

// Journal keeps the latest entries of each kind, for all workers of a fleet. It does not wait for the disk, so a power cut may lose the last.
type Journal struct {
	mu     sync.Mutex
	host   outbox.Host
	own    *embedded        // nil in a fleet
	stream jetstream.Stream // nil until it is needed, and after a failure
	js     jetstream.JetStream
}

// Journal returns the store's journal. Ask once, and close it before the store.
// In a folder it has a server of its own, as the outbox has, and for the same reason.
func (s *Store) Journal() *Journal {
	s.mu.Lock()
	defer s.mu.Unlock()
	cameras, local := s.host.(*embedded)
	if !local {
		return &Journal{host: sharedHost{s.host}}
	}
	own := &embedded{folder: &folder{path: filepath.Join(cameras.folder.path, journalFolder)}, log: serverLog{to: cameras.log.to}}
	return &Journal{host: &spool{server: own, parent: cameras.folder.path}, own: own}
}

// Close must follow all other calls.
func (j *Journal) Close() {
	if j.own != nil {
		j.own.stop()
	}
}

// open needs mu.
func (j *Journal) open(ctx context.Context) (err error) {
	if j.stream != nil {
		return nil
	}
	config := jetstream.StreamConfig{Name: journalName, Subjects: []string{journalSubject + "*"}, MaxMsgsPerSubject: journalLength, MaxBytes: journalBytes}
	if j.own != nil {
		config.PersistMode = jetstream.AsyncPersistMode
	}
	if j.js, config.Replicas, err = j.host.JetStream(); err == nil {
		j.stream, err = j.js.CreateStream(ctx, config)
	}
	if err != nil {
		j.stream = nil
		return j.host.Reset(err)
	}
	return nil
}

// Append adds an entry of a kind, which is one word, unless a recent one has its id. Until ctx ends, it waits out a cluster's election.
func (j *Journal) Append(ctx context.Context, kind, id string, entry []byte) error {
	try := func(ctx context.Context) error { return j.add(ctx, kind, id, entry) }
	if j.own == nil {
		return Persist(ctx, try)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return try(ctx)
}

func (j *Journal) add(ctx context.Context, kind, id string, entry []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.host.Admit(); err != nil {
		return err
	}
	if err := j.open(ctx); err != nil {
		return err
	}
	ctx, cancel := j.host.Watch(ctx)
	defer cancel()
	if _, err := j.js.Publish(ctx, journalSubject+kind, entry, jetstream.WithMsgID(id)); err != nil {
		j.stream = nil
		return j.host.Reset(err)
	}
	return nil
}

// Follow gives each entry after a number to take, and calls caughtUp after those that were there at the start.
// It goes on until ctx ends or it fails, and returns the number to carry on after.
func (j *Journal) Follow(ctx context.Context, after uint64, take func(entry []byte), caughtUp func()) (uint64, error) {
	opening, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second) // a cancelled call would be taken for a failed server
	defer cancel()
	j.mu.Lock()
	err := j.open(opening)
	stream := j.stream
	j.mu.Unlock()
	if err != nil {
		return after, err
	}
	consumer, err := stream.OrderedConsumer(opening, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1, InactiveThreshold: 10 * time.Second, MaxResetAttempts: 1,
	})
	if err != nil {
		return after, err
	}
	entries, err := consumer.Messages()
	if err != nil {
		return after, err
	}
	defer entries.Stop()
	caughtUp = sync.OnceFunc(caughtUp)
	for pending := consumer.CachedInfo().NumPending; ; {
		if pending == 0 {
			caughtUp()
		}
		entry, err := entries.Next(jetstream.NextContext(ctx))
		if err != nil {
			return after, err
		}
		if meta, err := entry.Metadata(); err == nil {
			after, pending = meta.Sequence.Stream, meta.NumPending
		}
		take(entry.Data())
	}
}
