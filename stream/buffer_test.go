package stream_test

import (
	"errors"
	"testing"

	"github.com/frameloom/frameloom/stream"
)

type counted struct{ releases int }

func (c *counted) Release() { c.releases++ }

func TestPayloadIsReleasedWithItsLastHandle(t *testing.T) {
	payload := &counted{}
	first := stream.NewBuffer(payload)
	second := first.Share()
	if first.Release(); payload.releases != 0 || second.Payload() != payload {
		t.Error("released while it was held")
	}
	if second.Release(); payload.releases != 1 {
		t.Errorf("released %d times", payload.releases)
	}
}

func TestReleasedHandleNeverShowsAnotherPayload(t *testing.T) {
	for name, use := range map[string]func(stream.Buffer){
		"read": func(b stream.Buffer) { b.Payload() }, "share": func(b stream.Buffer) { b.Share() }, "release": stream.Buffer.Release,
	} {
		t.Run(name, func(t *testing.T) {
			old := stream.NewBuffer("old")
			old.Release()
			defer stream.NewBuffer("new").Release()
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, stream.ErrReleased) {
					t.Errorf("got %v", err)
				}
			}()
			use(old)
		})
	}
}

func TestOnlyADevicePayloadCanBeWritable(t *testing.T) {
	buffer := stream.NewBuffer([]int{1})
	if same, err := buffer.Writable(); err == nil || same != buffer {
		t.Errorf("got %v", err)
	}
}
