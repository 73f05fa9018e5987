package videotest

import (
	"encoding/binary"
	"fmt"
	goimage "image"
	"path/filepath"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	_ "github.com/frameloom/frameloom/drivers/video" // the units of Decoding
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

// Seen returns a frame as a model sees it: through the tensor pass, at its own size.
func Seen(t testing.TB, frame *media.Frame) Picture {
	size := goimage.Pt(frame.Upright())
	recipe := tensor.Recipe{
		Size: size, Picture: goimage.Rectangle{Max: size}, Layout: tensor.NHWC, Element: media.Uint8,
		Colours: tensor.Colours{Scale: 1, Std: [3]float64{1, 1, 1}},
	}
	made, err := recipe.Tensor(cpu.New(), frame)
	if err != nil {
		t.Error(err)
	}
	defer made.Release()
	return Picture{size, slices.Clone(made.Bytes)}
}

// Turned returns files, by name, that hold one picture in every orientation that MP4 and EXIF can tag.
func Turned(t testing.TB) map[string]string {
	t.Helper()
	files := map[string]string{}
	clip := Clip(t, "a.mp4", Moving+"-frames:v 1 -crf 10")
	for degrees := 0; degrees < 360; degrees += 90 {
		for _, mirror := range []string{"-nodisplay_hflip", "-display_hflip"} {
			name := fmt.Sprint(degrees, mirror, ".mp4")
			files[name] = fixture.FFmpeg(t, filepath.Join(filepath.Dir(clip), name), "-display_rotation", fmt.Sprint(degrees), mirror, "-i", clip, "-c", "copy")
		}
	}
	jpeg := fixture.Read(t, Clip(t, "a.jpg", Moving+"-frames:v 1 -q 2"))
	for orientation := range byte(8) {
		exif := slices.Concat([]byte("Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), []byte{orientation + 1}, make([]byte, 6))
		segment := append(binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(len(exif)+2)), exif...)
		name := fmt.Sprintf("exif%d.jpg", orientation+1)
		files[name] = fixture.Write(t, filepath.Join(filepath.Dir(clip), name), slices.Concat(jpeg[:2], segment, jpeg[2:]))
	}
	return files
}
