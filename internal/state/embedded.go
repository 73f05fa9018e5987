package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// embedded is a NATS server inside this process, with no port. It starts when it is first needed.
type embedded struct {
	folder *folder
	log    serverLog
	server *server.Server
	conn   *nats.Conn
	spool  *spool
}

func embed(dir string, log *slog.Logger) (*embedded, error) {
	folder, err := claim(dir)
	if log == nil {
		log = slog.Default()
	}
	return &embedded{folder: folder, log: serverLog{to: log}, spool: newSpool(dir, log)}, err
}

func (e *embedded) start() (err error) {
	sound, cancel := e.watch(context.Background())
	defer cancel()
	e.server, err = server.NewServer(&server.Options{
		ServerName: "frameloom", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: e.folder.path, SyncAlways: true,
		// The default is a share of the room at the start, which would outlast a full disk.
		JetStreamMaxStore: 1 << 50,
	})
	if err != nil {
		return err
	}
	e.server.SetLogger(&e.log, false, false) // tracing would show the records
	if e.server.Start(); !e.server.JetStreamEnabled() || !e.server.ReadyForConnections(patience) {
		return errors.New("JetStream did not start")
	}
	if sound.Err() != nil { // it would serve what it has recovered so far, which is out of date
		return errors.New("JetStream did not recover")
	}
	e.conn, err = nats.Connect("", nats.InProcessServer(e.server), nats.NoReconnect(), nats.Timeout(patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { e.log.Warnf("%v", err) }))
	return err
}

func (e *embedded) stop() {
	if e.conn != nil {
		e.conn.Close()
	}
	if e.server != nil {
		e.server.Shutdown()
		e.server.WaitForShutdown()
	}
	e.conn, e.server = nil, nil
}

func (e *embedded) jetStream() (jetstream.JetStream, error) {
	if e.server == nil && e.start() != nil {
		e.stop()
		e.folder.prepareRecovery()
		if err := e.start(); err != nil {
			return nil, err
		}
	}
	return jetstream.New(e.conn)
}

func (e *embedded) replicas() int { return 1 }

func (e *embedded) bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	js, err := e.jetStream()
	if err != nil {
		return nil, err
	}
	bucket, err := js.KeyValue(ctx, config.Bucket)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return bucket, err
	}
	if e.folder.holdsMessages(config.Bucket) { // the server skips a stream that it cannot read
		return nil, errors.New("what is stored there cannot be read; restore it from a backup, or give another folder")
	}
	return js.CreateKeyValue(ctx, config)
}

func (e *embedded) admit() error { return e.folder.reserve() }

// watch listens to the log, since the server never answers a write that the disk has refused.
func (e *embedded) watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	e.log.complaint.Store(nil)
	e.log.alarm.Store(&cancel)
	return ctx, cancel
}

// reset stops the server, since a stream that has failed to write refuses all writes until the next start.
func (e *embedded) reset(failure error) error {
	if complaint := e.log.complaint.Load(); complaint != nil {
		failure = fmt.Errorf("NATS: %s (%s)", *complaint, failure.Error()) // the caller has cancelled nothing
	}
	e.stop()
	e.folder.prepareRecovery()
	return e.folder.explain(failure)
}

func (e *embedded) close() error {
	e.spool.close()
	e.stop()
	return e.folder.lock.Close()
}

// serverLog passes on the server's lines, its chatter at the debug level.
type serverLog struct {
	to *slog.Logger
	// complaint is the latest warning or error. A reply often says less.
	complaint atomic.Pointer[string]
	// alarm is called at an error.
	alarm atomic.Pointer[context.CancelFunc]
}

func (l *serverLog) complain(level slog.Level, text string) {
	l.complaint.Store(&text)
	l.to.Log(context.Background(), level, "NATS: "+text)
	if alarm := l.alarm.Load(); alarm != nil && level == slog.LevelError {
		(*alarm)()
	}
}

func (l *serverLog) Noticef(format string, v ...any) {
	l.to.Debug("NATS: " + fmt.Sprintf(format, v...))
}
func (l *serverLog) Warnf(format string, v ...any) {
	text, level := fmt.Sprintf(format, v...), slog.LevelWarn
	// After a kill the index is out of date, and is made anew from the messages. If that fails, an error follows.
	if strings.Contains(text, "will rebuild") || strings.Contains(text, "Recovering stream state from index errored") {
		level = slog.LevelDebug
	}
	l.complain(level, text)
}
func (l *serverLog) Errorf(format string, v ...any) {
	l.complain(slog.LevelError, fmt.Sprintf(format, v...))
}
func (l *serverLog) Fatalf(format string, v ...any) { l.Errorf(format, v...) }
func (l *serverLog) Debugf(string, ...any)          {}
func (l *serverLog) Tracef(string, ...any)          {}
