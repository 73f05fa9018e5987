package video

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/ffmpeg"
)

const (
	vaapi device.Kind = "vaapi"
	// vaapi:0 is renderD128, whichever other nodes work.
	renderFolder, firstRenderNode = "/dev/dri", 128
)

func init() {
	device.Register(device.Driver{Kind: vaapi, Find: func() ([]device.Found, error) { return findVAAPI(renderFolder) }})
}

// findVAAPI lists the render nodes of a folder on which VA-API opens.
func findVAAPI(folder string) (found []device.Found, err error) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		var minor int
		if _, other := fmt.Sscanf(entry.Name(), "renderD%d", &minor); other != nil {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		hardware, failure := ffmpeg.OpenVAAPI(path)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("VA-API does not open on %s, which needs a driver and leave to write there: %w", path, failure))
			continue
		}
		hardware.Close()
		found = append(found, device.Found{Name: fmt.Sprintf("%s:%d", vaapi, minor-firstRenderNode), Model: path})
	}
	switch {
	case found != nil:
		return found, nil
	case err == nil:
		err = fmt.Errorf("there is no render node in %s", folder)
	}
	return nil, err
}

func openVAAPI(name string) (*ffmpeg.Hardware, error) {
	var n int
	if _, err := fmt.Sscanf(name, string(vaapi)+":%d", &n); err != nil {
		return nil, err
	}
	return ffmpeg.OpenVAAPI(fmt.Sprintf("%s/renderD%d", renderFolder, firstRenderNode+n))
}
