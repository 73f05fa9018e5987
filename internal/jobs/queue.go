// Package jobs sends files through a JetStream work queue to the workers of a fleet, and brings their results back.
//
// A job is a message in the queue, which JetStream gives to one worker at a time, and a record in a bucket, which says
// how it stands. Only the worker that the record names may finish the job, so a result counts once however often the
// message is delivered. The result itself goes through an object store, and only [Batch] writes it to its folder.
package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/state"
)

const (
	// version is that of messages and records. Raise it when an older program would misread them.
	version = 1

	queueName, recordsName, resultsName = "frameloom-queue", "frameloom-jobs", "frameloom-results"
	queueSubject, holderSubject         = state.Subjects + "jobs.queue.", state.Subjects + "jobs.holder."

	// kept is how long NATS keeps what nobody comes for.
	kept = 7 * 24 * time.Hour
	// mostCrashes sets a file aside. The record counts them, since MaxDeliver would also count a job that is handed back.
	mostCrashes = 3
)

// ackWait is how long a silent worker keeps its job. It outlasts a cluster's election.
var ackWait = 20 * time.Second

// job is the message. Its paths are bytes, since JSON would change those that are not UTF-8.
type job struct {
	Version int `json:"version"`
	// Key is that of its record, and Ticket tells it from an earlier job for the same file.
	Key    string `json:"key"`
	Ticket string `json:"ticket"`
	// Path is absolute, and Name is what results call the file.
	Path   []byte `json:"path"`
	Name   []byte `json:"name"`
	Size   int64  `json:"size"`
	Recipe Recipe `json:"recipe"`
}

type stage string

const (
	waiting stage = "waiting"
	running stage = "running"
	// A job that has ended has a result, or causes, or, if its file was cut short, both.
	ended stage = "ended"
	aside stage = "aside"
)

type record struct {
	Version int    `json:"version"`
	Ticket  string `json:"ticket"`
	Stage   stage  `json:"stage"`
	// Holder stands for one delivery of the message. It also names that delivery's result.
	Holder string  `json:"holder,omitempty"`
	Worker string  `json:"worker,omitempty"`
	Share  float64 `json:"share,omitempty"`
	// Crashes says of each where it was, and what is known of it.
	Crashes []string `json:"crashes,omitempty"`
	outcome
}

// outcome is how a graph's run on a file ended.
type outcome struct {
	HasResult bool     `json:"has_result,omitempty"`
	Size      int64    `json:"size,omitempty"`
	Truncated bool     `json:"truncated,omitempty"`
	Causes    []string `json:"causes,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

func (r *record) over() bool { return r.Stage == ended || r.Stage == aside }

// crash notes that the job ended its worker, or that worker's child.
func (r *record) crash(how string) {
	if r.Crashes, r.Stage = append(r.Crashes, r.Worker+": "+how), waiting; len(r.Crashes) >= mostCrashes {
		r.Stage = aside
	}
}

var (
	errNewer   = errors.New("a newer Frameloom has stored a job in a format that this one cannot read; upgrade this one")
	errForeign = errors.New("a stored job is not in Frameloom's format")
	// errNotOurs says that a job is over, has been cancelled, or is another worker's.
	errNotOurs = errors.New("the job is no longer this worker's")
)

func decode(data []byte, into any) error {
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > version {
		return errNewer
	}
	if head.Version < 1 || json.Unmarshal(data, into) != nil {
		return errForeign
	}
	return nil
}

// queue is what JetStream holds of jobs.
type queue struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	workers jetstream.Consumer
	records jetstream.KeyValue
	results jetstream.ObjectStore
}

// openQueue makes what is missing, and leaves what exists as its operator has set it.
func openQueue(ctx context.Context, store *state.Store) (q *queue, err error) {
	q = &queue{conn: store.Conn()}
	if q.js, err = store.JetStream(); err != nil {
		return nil, err
	}
	err = state.Persist(ctx, func(ctx context.Context) (err error) {
		if q.records, err = store.Bucket(ctx, jetstream.KeyValueConfig{Bucket: recordsName, TTL: kept}); err != nil {
			return err
		}
		if q.results, err = q.js.ObjectStore(ctx, resultsName); errors.Is(err, jetstream.ErrBucketNotFound) {
			q.results, err = q.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: resultsName, TTL: kept, Replicas: store.Replicas(), Compression: true})
		}
		if err != nil {
			return err
		}
		stream, err := q.js.Stream(ctx, queueName)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			// Each ticket has a subject with room for one message, so offering a job twice does no harm.
			stream, err = q.js.CreateStream(ctx, jetstream.StreamConfig{
				Name: queueName, Subjects: []string{queueSubject + "*"}, Retention: jetstream.WorkQueuePolicy, Replicas: store.Replicas(),
				MaxAge: kept, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
			})
		}
		if err != nil {
			return err
		}
		if q.workers, err = stream.Consumer(ctx, "workers"); errors.Is(err, jetstream.ErrConsumerNotFound) {
			q.workers, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
				Durable: "workers", AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: -1, MaxWaiting: 100_000,
			})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the queue of files in NATS: %w", err)
	}
	return q, nil
}

// read returns a record and its revision, which is 0 if there is none.
func (q *queue) read(ctx context.Context, key string) (r record, revision uint64, err error) {
	entry, err := q.records.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) || errors.Is(err, jetstream.ErrInvalidKey) {
		return r, 0, nil
	} else if err != nil {
		return r, 0, err
	}
	err = decode(entry.Value(), &r)
	return r, entry.Revision(), err
}

// edit changes a record, unless change refuses. Since an answer may be lost, change may meet what it has itself written.
func (q *queue) edit(ctx context.Context, key string, change func(*record) error) (r record, refused error) {
	err := state.Persist(ctx, func(ctx context.Context) (err error) {
		var revision uint64
		if r, revision, err = q.read(ctx, key); err != nil {
			return err
		}
		if refused = change(&r); refused != nil {
			return nil //nolint:nilerr // a refusal is not tried again
		}
		r.Version = version
		data, err := json.Marshal(r)
		if err == nil && revision == 0 {
			_, err = q.records.Create(ctx, key, data)
		} else if err == nil {
			_, err = q.records.Update(ctx, key, data, revision)
		}
		return err
	})
	if err != nil {
		return r, err
	}
	return r, refused
}

// discard removes a result, if there is one.
func (q *queue) discard(ctx context.Context, holder string) error {
	return state.Persist(ctx, func(ctx context.Context) error {
		if err := q.results.Delete(ctx, holder); !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
		return nil
	})
}

// carrying bounds a result's way to or from the servers, of which one may be lost without a word.
func carrying(ctx context.Context, size int64) (context.Context, context.CancelFunc) {
	const slowest = 256 << 10 // bytes a second
	return context.WithTimeout(ctx, 10*time.Second+time.Duration(size/slowest)*time.Second)
}
