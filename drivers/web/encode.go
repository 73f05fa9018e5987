package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/jpeg"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/jsonline"
	"github.com/frameloom/frameloom/media"
)

const (
	jsonType  = "application/json"
	linesType = "application/x-ndjson"
	jpegType  = "image/jpeg"
)

func encode(item flowunit.Item, value any) (contentType string, encoded []byte, err error) {
	switch v := value.(type) {
	case []byte:
		return "application/octet-stream", v, nil
	case string:
		return "text/plain; charset=utf-8", []byte(v), nil
	case *media.Frame:
		var b bytes.Buffer
		picture, err := v.Image()
		if err == nil {
			err = jpeg.Encode(&b, picture, &jpeg.Options{Quality: 90})
		}
		return jpegType, b.Bytes(), err
	case *media.Objects:
		value = jsonline.Of(item, v)
	case device.Releaser:
		return "", nil, fmt.Errorf("a %T is raw memory, which cannot be sent; put a unit before http_reply that reads it", v)
	}
	if encoded, err = json.Marshal(value); err != nil {
		return "", nil, fmt.Errorf("cannot send a %T: %w", value, err)
	}
	return jsonType, append(encoded, '\n'), nil
}
