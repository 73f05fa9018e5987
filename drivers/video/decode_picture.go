package video

import (
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[decodePicture](flowunit.Spec{
		Name: "decode_picture", Kind: flowunit.Map, Concurrent: true,
		Help: "Decodes a JPEG, PNG, BMP or WebP picture that is held in memory.",
	})
}

type decodePicture struct {
	Body   flowunit.In[[]byte]
	Frames flowunit.Out[*media.Frame]

	node *flowunit.Node
}

func (u *decodePicture) Open(node *flowunit.Node) error {
	u.node = node
	return nil
}

func (u *decodePicture) Process(item flowunit.Item) error {
	frame, err := ffmpeg.DecodePicture(u.node.Device, u.Body.Get(item))
	if err == nil {
		u.Frames.Put(item, frame)
	}
	return err
}
