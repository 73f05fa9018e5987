package web

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[reply](flowunit.Spec{
		Name: "http_reply", Kind: flowunit.Stream, Concurrent: true, SeesErrors: true, PerSource: true,
		Help: "Answers a request of http_request: bytes and text as they are, a frame as JPEG, and anything else as a line of JSON an item. " +
			"No items give 204, a failed item 422 and a failed stream 500, with the cause.",
	})
}

type reply struct {
	Values flowunit.In[any] `port:"body"`

	MaxBody int `option:"max_body" default:"16777216" min:"1" max:"1073741824" help:"The most bytes in an answer; more give 500."`

	node  *flowunit.Node
	index int // among the reply nodes of its source
}

func (u *reply) Open(node *flowunit.Node) error {
	replies, err := repliesOf(node)
	if err != nil {
		return err
	}
	if !replies.requested {
		return flowunit.Invalid(fmt.Errorf("http_reply answers the requests of an http_request, but its streams come from %s", node.Source))
	}
	u.node, u.index = node, replies.count
	replies.count++
	return nil
}

func (u *reply) Start(st *stream.Stream) (flowunit.Processor, error) {
	meta, ok := st.Meta.(*Request)
	if !ok || meta.exchange == nil {
		return nil, errors.New("the stream is not a request, so there is nobody to answer")
	}
	return &draft{unit: u, exchange: meta.exchange, answer: answer{status: http.StatusNoContent}}, nil
}

var unfinished = failure(http.StatusInternalServerError, "the answer could not be finished; the log has the cause")

// draft gathers one request's answer. Nothing is sent before the stream's end, since a late error changes the status.
type draft struct {
	unit     *reply
	exchange *exchange
	answer
}

func (d *draft) failed() bool { return d.status >= http.StatusBadRequest }

func (d *draft) Process(item flowunit.Item) error {
	switch {
	case d.failed():
	case item.Err() != nil:
		d.answer = failure(http.StatusUnprocessableEntity, item.Err().Error())
	default:
		if err := d.add(item); err != nil {
			d.answer = failure(http.StatusInternalServerError, err.Error())
			return err
		}
	}
	return item.Err()
}

func (d *draft) add(item flowunit.Item) error {
	contentType, encoded, err := encode(item, d.unit.Values.Get(item))
	if err != nil {
		return err
	}
	further := d.status == http.StatusOK
	if contentType == jsonType && (further || item.Lineage().Stream.Depth > 0) {
		contentType = linesType
	}
	switch {
	case further && contentType == jpegType:
		return errors.New("an answer can hold only one picture")
	case further && contentType != d.contentType && (contentType != linesType || d.contentType != jsonType):
		return fmt.Errorf("an answer cannot hold both %s and %s", d.contentType, contentType)
	case len(d.body)+len(encoded) > d.unit.MaxBody:
		return fmt.Errorf("the answer is past the limit of %d bytes (max_body)", d.unit.MaxBody)
	}
	d.answer = answer{http.StatusOK, contentType, append(d.body, encoded...)}
	return nil
}

func (d *draft) End(item flowunit.Item) error {
	switch err := item.Err(); {
	case err == nil || d.failed():
	case errors.Is(err, flowunit.ErrClosed) || d.unit.node.Context.Err() != nil:
		d.answer = stopping
	default:
		d.answer = failure(http.StatusInternalServerError, err.Error())
	}
	d.exchange.give(d.unit.index, d.answer)
	return nil
}

// Close answers for a stream that had no end, because it was cancelled or failed at this node.
func (d *draft) Close() error {
	if d.unit.node.Context.Err() != nil {
		d.exchange.give(d.unit.index, stopping)
	} else {
		d.exchange.give(d.unit.index, unfinished)
	}
	return nil
}
