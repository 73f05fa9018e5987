// Package drivers registers all built-in units. Import it for that effect.
package drivers

import (
	_ "github.com/frameloom/frameloom/device/cuda"       // cuda:N
	_ "github.com/frameloom/frameloom/device/opencl"     // opencl:N
	_ "github.com/frameloom/frameloom/drivers/control"   // filter, switch, sample, log
	_ "github.com/frameloom/frameloom/drivers/deliver"   // mqtt, nats, webhook
	_ "github.com/frameloom/frameloom/drivers/describe"  // classify, embed, segment
	_ "github.com/frameloom/frameloom/drivers/detect"    // detect and its parts
	_ "github.com/frameloom/frameloom/drivers/gate"      // gate, look, repeat
	_ "github.com/frameloom/frameloom/drivers/image"     // to_tensor, draw, resize, crop, rotate, blur, crops, attach, tint
	_ "github.com/frameloom/frameloom/drivers/inference" // infer
	_ "github.com/frameloom/frameloom/drivers/python"    // python
	_ "github.com/frameloom/frameloom/drivers/record"    // snapshots, clips, rtsp
	_ "github.com/frameloom/frameloom/drivers/rules"     // rules
	_ "github.com/frameloom/frameloom/drivers/sink"      // jsonl, csv, mot, video_file, pictures
	_ "github.com/frameloom/frameloom/drivers/track"     // track
	_ "github.com/frameloom/frameloom/drivers/video"     // video_source, decode, decode_picture
	_ "github.com/frameloom/frameloom/drivers/web"       // http_request, http_reply
)
