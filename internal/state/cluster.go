package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/natsconn"
)

// ErrUnreachable is in the error of a change that a fleet's servers did not answer. It may have been made nevertheless.
var ErrUnreachable = errors.New("the NATS servers do not answer")

// Subjects begins those of a fleet's own messages. It is apart from frameloom.>, where the unit nats publishes
// events under their cameras' names: a user's stream for those would swallow requests, and answer them.
const Subjects = "_frameloom."

// election outlasts a cluster's choice of a new leader, which takes up to 9 s.
const election = 12 * time.Second

// Connect opens the store that a fleet shares, on servers elsewhere.
func Connect(config natsconn.Config, log *slog.Logger) (*Store, error) {
	conn, err := config.Connect(log)
	if err != nil {
		return nil, err
	}
	servers := &cluster{conn: conn, copies: 1}
	if conn.ConnectedClusterName() != "" {
		servers.copies = 3
	}
	s := &Store{conn: conn, host: servers}
	if servers.js, err = jetstream.New(conn); err == nil {
		err = Persist(context.Background(), func(ctx context.Context) (err error) {
			s.cameras, err = servers.bucket(ctx, jetstream.KeyValueConfig{Bucket: bucketName})
			return err
		})
	}
	if errors.Is(err, nats.ErrNoResponders) {
		err = fmt.Errorf("%w; they need JetStream, as in nats-server --jetstream", err)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot keep state in NATS: %w", err)
	}
	return s, nil
}

// Conn returns the connection to a fleet's servers, or nil if the server is inside this process.
func (s *Store) Conn() *nats.Conn { return s.conn }

// Persist calls try until it succeeds, for as long as a cluster may take to replace a server. It returns the last error.
func Persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, election)
	defer cancel()
	for {
		once, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second) // a request to a lost server is never answered
		err := try(once)
		if cancel(); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// editShared never undoes a write, which other workers may have acted on. It looks whether it was made, and else tries again.
func (s *Store) editShared(ctx context.Context, name string, edit Editor) (revision uint64, refused error) {
	var tried *entry
	err := Persist(ctx, func(ctx context.Context) error {
		before, err := read(ctx, s.cameras, Key(name))
		if err != nil {
			return err
		}
		if tried == nil || !bytes.Equal(tried.value, before.value) {
			var after entry
			if after, refused = before.edited(name, edit); refused == nil && !bytes.Equal(before.value, after.value) {
				tried, err = &after, after.write(ctx, s.cameras)
			}
		}
		if err == nil {
			revision = latest(ctx, s.cameras)
		}
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("%w, so the change may or may not have been made: %s", ErrUnreachable, err.Error())
	}
	return revision, refused
}

// cluster is one or more servers that someone else runs, and repairs.
type cluster struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	copies int
}

func (c *cluster) jetStream() (jetstream.JetStream, error) { return c.js, nil }
func (c *cluster) replicas() int                           { return c.copies }
func (c *cluster) admit() error                            { return nil }
func (c *cluster) reset(failure error) error               { return failure }
func (c *cluster) close() error                            { c.conn.Close(); return nil }

func (c *cluster) watch(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

// bucket makes the stream itself, since the library's lets any replica answer a read, with what may be out of date.
func (c *cluster) bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	bucket, err := c.js.KeyValue(ctx, config.Bucket)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return bucket, err
	}
	_, err = c.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: "KV_" + config.Bucket, Subjects: []string{"$KV." + config.Bucket + ".>"}, Replicas: c.copies, Storage: config.Storage,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true,
		MaxAge: config.TTL, AllowMsgTTL: config.LimitMarkerTTL > 0, SubjectDeleteMarkerTTL: config.LimitMarkerTTL,
	})
	if err != nil {
		return nil, err
	}
	return c.js.KeyValue(ctx, config.Bucket)
}
