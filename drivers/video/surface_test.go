package video_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestNVRTCCompilesTheKernels(t *testing.T) { cudatest.Compile(t, video.Kernels...) }

func TestSurfacesUnpackAsFFmpegConvertsThem(t *testing.T) {
	dev, host := devicetest.OpenCL(t), cpu.New()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	wait := func(event device.Event, err error) {
		if check(err); event != nil {
			check(event.Wait(t.Context()))
		}
	}
	// Only the formats that a file can hold raw.
	for stored, planar := range map[string]string{"nv12": "yuv420p", "yuv444p": "yuv444p", "yuv444p16le": "yuv444p16le"} {
		path := videotest.Clip(t, "a.nut", videotest.Moving+"-frames:v 1 -c:v rawvideo -pix_fmt "+stored)
		raw := func(format string) []byte {
			return fixture.Read(t, videotest.Clip(t, "a.raw", "-i "+path+" -f rawvideo -pix_fmt "+format))
		}
		demuxer, err := ffmpeg.OpenFile(path)
		check(err)
		defer demuxer.Close()
		read, err := demuxer.Read()
		check(err)
		packet := read.Native.(*ffmpeg.Packet)
		defer packet.Release()
		decoder, err := ffmpeg.NewDecoder(packet.Codec, 1, host)
		check(err)
		defer decoder.Close()
		check(decoder.Send(packet, true))
		_, _, err = decoder.Receive()
		check(err)
		surface, err := decoder.Surface()
		check(err)

		compare := func(name string, s ffmpeg.Surface, data, want []byte) {
			block, err := dev.Alloc(len(data))
			check(err)
			defer block.Release()
			wait(dev.Copy(block, device.Borrow(host, data, nil)))
			for i, c := range s.Components {
				s.Components[i].Offset += int(c.Address - s.Components[0].Address)
			}
			frame, err := video.UnpackSurface(dev, s, [3]device.Memory{block, block, block})
			check(err)
			defer frame.Release()
			back, event, err := frame.CopyTo(host)
			wait(event, err)
			defer back.Release()
			var got []byte
			for i := range 3 {
				_, height := frame.PlaneSize(i)
				for y := range height {
					got = append(got, back.(*media.Frame).Row(i, y)...)
				}
			}
			if !bytes.Equal(got, want) {
				t.Errorf("%s differs from FFmpeg's planes", name)
			}
		}
		compare(stored, surface, raw(stored), raw(planar))
		if stored != "nv12" {
			continue
		}
		// These are laid out as NV12 is, at twice the size.
		first := surface.Components[0].Address
		for i, c := range surface.Components {
			surface.Components[i] = ffmpeg.Component{Address: 2*c.Address - first, Offset: 2 * c.Offset, Step: 2 * c.Step, Stride: 2 * c.Stride}
		}
		for name, depth := range map[string]int{"10le": 10, "16le": 16} {
			data := videotest.Clip(t, "a.raw", "-i "+path+" -f rawvideo -pix_fmt p0"+name)
			want := videotest.Clip(t, "a.raw", "-f rawvideo -s 128x96 -pix_fmt p0"+name+" -i "+data+" -f rawvideo -pix_fmt yuv420p"+name)
			surface.Like.Format.Depth, surface.Shift = depth, 16-depth
			compare("p0"+name, surface, fixture.Read(t, data), fixture.Read(t, want))
		}
	}
}

func TestVAAPISaysWhyItFindsNothing(t *testing.T) {
	folder := t.TempDir()
	for _, want := range []string{"there is no render node", "VA-API does not open on"} {
		if found, err := video.FindVAAPI(folder); found != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v, want %q", found, err, want)
		}
		if err := os.WriteFile(filepath.Join(folder, "renderD128"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
