package outbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// MostBytes bounds a queue, with what the server adds to each event.
	MostBytes = 128 << 20
	// Largest bounds an event.
	Largest = 256 << 10

	// format is that of the streams: each message is an event's line. Change it when an older program would misread them.
	format             = "1"
	formatKey, nodeKey = "frameloom.format", "frameloom.node"
	prefix             = "frameloom-outbox-"

	// silence is how long a process may say nothing of the event that it holds, before another gets it.
	silence = 6 * time.Second

	errCodeStoreFailed jetstream.ErrorCode = 10077
)

// ErrFull says that a queue has reached [MostBytes].
var ErrFull = errors.New("the outbox is full")

// Queue is one node's events, oldest first.
type Queue struct {
	box *Box
	// name is that of the stream and of its subject.
	node, name string
	// last is the latest event delivered. A full disk may keep it from being removed, and it then comes again and again.
	last []byte
}

// Queue returns the queue of the node with that name, which may hold events of an earlier graph or process.
func (b *Box) Queue(node string) *Queue {
	return &Queue{box: b, node: node, name: fmt.Sprintf("%s%.16x", prefix, sha256.Sum256([]byte(node)))}
}

// Holding returns the number of events in each queue that has some, by the name of its node.
func (b *Box) Holding(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, b.use(ctx, func(ctx context.Context, l *link) error {
		streams := l.js.ListStreams(ctx)
		for info := range streams.Info() {
			if strings.HasPrefix(info.Config.Name, prefix) && info.State.Msgs > 0 {
				counts[info.Config.Metadata[nodeKey]] = int(info.State.Msgs)
			}
		}
		return streams.Err()
	})
}

func (q *Queue) use(ctx context.Context, do func(context.Context, *link, jetstream.Consumer) error) error {
	return q.box.use(ctx, func(ctx context.Context, l *link) error {
		if l.readers[q.name] == nil {
			reader, err := q.open(ctx, l)
			if err != nil {
				return err
			}
			l.readers[q.name] = reader
		}
		return do(ctx, l, l.readers[q.name])
	})
}

// open never changes a stream's limits, since lowering one would discard events.
func (q *Queue) open(ctx context.Context, l *link) (jetstream.Consumer, error) {
	stream, err := l.js.Stream(ctx, q.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err := q.box.host.Admit(); err != nil {
			return nil, refusal{err}
		}
		stream, err = l.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: q.name, Metadata: map[string]string{formatKey: format, nodeKey: q.node}, Replicas: l.replicas,
			Storage: jetstream.FileStorage, Retention: jetstream.WorkQueuePolicy, MaxBytes: MostBytes, Discard: jetstream.DiscardNew,
		})
	}
	if err != nil {
		return nil, err
	}
	if stored := stream.CachedInfo().Config.Metadata[formatKey]; stored != format {
		return nil, refusal{fmt.Errorf("another version of Frameloom stored its events in format %q, and this one reads format %s; upgrade", stored, format)}
	}
	// An event that is done leaves the stream, so the consumer has nothing to remember on disk.
	return stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "deliver", MemoryStorage: true, AckPolicy: jetstream.AckExplicitPolicy, AckWait: silence, MaxAckPending: 1,
	})
}

// Put stores an event of at most [Largest] bytes. After an error it may be stored nevertheless.
func (q *Queue) Put(ctx context.Context, line []byte) error {
	return q.use(ctx, func(ctx context.Context, l *link, _ jetstream.Consumer) error {
		if err := q.box.host.Admit(); err != nil {
			return refusal{err}
		}
		_, err := l.js.Publish(ctx, q.name, line)
		if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == errCodeStoreFailed && strings.Contains(api.Description, "maximum bytes") {
			return refusal{ErrFull}
		}
		return err
	})
}

// Len returns the number of events that are not done.
func (q *Queue) Len(ctx context.Context) (n int, err error) {
	err = q.use(ctx, func(ctx context.Context, _ *link, reader jetstream.Consumer) error {
		info, err := reader.Info(ctx)
		if err == nil {
			n = int(info.NumPending) + info.NumAckPending
		}
		return err
	})
	return n, err
}

// Take waits for the oldest event and calls deliver with it. If that returns nil, the event is done.
// The context of deliver ends early if the event has to be taken anew. Calls of one Queue must not overlap.
func (q *Queue) Take(ctx context.Context, deliver func(context.Context, []byte) error) error {
	var (
		from   *link
		reader jetstream.Consumer
	)
	if err := q.use(ctx, func(_ context.Context, l *link, r jetstream.Consumer) error { from, reader = l, r; return nil }); err != nil {
		return err
	}
	held, release := context.WithCancel(ctx)
	defer release()
	defer context.AfterFunc(from.alive, release)()
	// settle lets a failure count against the connection that it happened on, and no later one.
	settle := func(ctx context.Context, do func(context.Context) error) error {
		return q.box.use(ctx, func(ctx context.Context, l *link) error {
			if l != from {
				return refusal{errors.New("the outbox was reopened")}
			}
			return do(ctx)
		})
	}
	message, err := reader.Next(jetstream.FetchContext(held))
	for errors.Is(err, nats.ErrTimeout) {
		message, err = reader.Next(jetstream.FetchContext(held))
	}
	if err != nil {
		return settle(ctx, func(context.Context) error { return err })
	}
	if !bytes.Equal(message.Data(), q.last) {
		stop := keep(message)
		err = deliver(held, message.Data())
		if stop(); err != nil {
			_ = message.Nak() // if this is lost, the silence does the same
			return err
		}
		q.last = message.Data()
	}
	// Also when the caller is stopping, or the event would be delivered twice.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), silence)
	defer cancel()
	return settle(last, message.DoubleAck)
}

// keep tells the server that a message is still being worked on, until stop is called.
func keep(message jetstream.Msg) (stop func()) {
	var telling sync.WaitGroup
	done := make(chan struct{})
	telling.Go(func() {
		for ticks := time.Tick(silence / 4); ; {
			select {
			case <-ticks:
				_ = message.InProgress() // at worst another process delivers it too
			case <-done:
				return
			}
		}
	})
	return func() { close(done); telling.Wait() }
}
