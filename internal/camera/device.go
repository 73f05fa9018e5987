package camera

import (
	"errors"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

var (
	devicePath = regexp.MustCompile(`^/dev/(video\d+|v4l/by-(id|path)/[^./\x00][^/\x00]*)$`)
	// deviceOptions are what a device's URL may set, and FFmpeg's names for them.
	deviceOptions = map[string]string{"size": "video_size", "rate": "framerate", "format": "input_format"}
)

func isDevice(url string) bool {
	rest, video := strings.CutPrefix(url, "/dev/video")
	return video && rest != "" && rest[0] >= '0' && rest[0] <= '9' || strings.HasPrefix(url, "/dev/v4l/") || strings.HasPrefix(url, "v4l2:")
}

func parseDevice(text string) (path string, options []string, err error) {
	invalid := errors.New("write a V4L2 camera as /dev/videoN or /dev/v4l/by-id/NAME, with options as in v4l2:/dev/video0?size=1280x720&rate=30&format=mjpeg")
	path, query, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(text, "v4l2:"), "//"), "?")
	values, err := url.ParseQuery(query)
	if err != nil || !devicePath.MatchString(path) {
		return "", nil, invalid
	}
	for name := range values {
		if deviceOptions[name] == "" {
			return "", nil, invalid
		}
		options = append(options, deviceOptions[name], values.Get(name))
	}
	return path, options, nil
}

func (c *connection) openDevice() (source, error) {
	path, options, err := parseDevice(c.spec.URL)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return c.own(ffmpeg.OpenDevice(c.ctx, path, options...))
}
