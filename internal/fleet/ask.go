package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/frameloom/frameloom/internal/state"
)

const (
	// longestCall bounds the work that a question causes, since its asker's leaving is not heard.
	longestCall = 10 * time.Second
	moreHeader  = "Frameloom-More"
)

// Call puts a question to the worker of an ID.
type Call[Q, A any] func(ctx context.Context, worker string, question Q) (A, error)

// Answer has this worker answer the questions of a topic, which travel as JSON by request and reply, and returns how to ask them.
// A worker's questions to itself are plain calls. An answer may be larger than a NATS message.
func Answer[Q, A any](m *Member, topic string, answer func(context.Context, Q) A) Call[Q, A] {
	conn := m.config.Store.Conn()
	subject := func(worker string) string { return state.Subjects + "worker." + worker + "." + topic }
	call := func(ctx context.Context, worker string, question Q) (a A, err error) {
		if worker == m.ID {
			return answer(ctx, question), nil
		}
		text, err := json.Marshal(question)
		if err == nil {
			text, err = request(ctx, conn, subject(worker), text)
		}
		if err != nil {
			return a, fmt.Errorf("the worker does not answer: %s", err.Error())
		}
		err = json.Unmarshal(text, &a)
		return a, err
	}
	if m.alone {
		return call
	}
	questions := make(chan *nats.Msg, 1024)
	subscription, _ := conn.ChanSubscribe(subject(m.ID), questions) // it fails only once the connection is closed
	m.tasks.Go(func() {
		defer subscription.Unsubscribe() //nolint:errcheck // the connection is about to close
		for {
			select {
			case msg := <-questions:
				m.tasks.Go(func() { respond(m.life, conn, msg, answer) })
			case <-m.life.Done():
				return
			}
		}
	})
	return call
}

// Each asks some workers at once, and returns the answers that come before ctx ends, by worker.
func (c Call[Q, A]) Each(ctx context.Context, workers []Worker, question Q) map[string]A {
	var (
		mu      sync.Mutex
		asking  sync.WaitGroup
		answers = map[string]A{}
	)
	for _, w := range workers {
		asking.Go(func() {
			if a, err := c(ctx, w.ID, question); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[w.ID] = a
			}
		})
	}
	asking.Wait()
	return answers
}

// respond leaves a failure to the asker's patience.
func respond[Q, A any](ctx context.Context, conn *nats.Conn, msg *nats.Msg, answer func(context.Context, Q) A) {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	var question Q
	if json.Unmarshal(msg.Data, &question) != nil {
		return
	}
	text, _ := json.Marshal(answer(ctx, question))
	for part := range slices.Chunk(text, max(1024, int(conn.MaxPayload())/2)) {
		reply := &nats.Msg{Subject: msg.Reply, Data: part}
		if text = text[len(part):]; len(text) > 0 {
			reply.Header = nats.Header{moreHeader: {"1"}}
		}
		if conn.PublishMsg(reply) != nil {
			return
		}
	}
}

func request(ctx context.Context, conn *nats.Conn, subject string, question []byte) (whole []byte, err error) {
	if conn == nil {
		return nil, errors.New("there is no such worker")
	}
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only once the connection is closed
	if err := conn.PublishRequest(subject, replies.Subject, question); err != nil {
		return nil, err
	}
	for {
		reply, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		if whole = append(whole, reply.Data...); reply.Header.Get(moreHeader) == "" {
			return whole, nil
		}
	}
}
