package video_test

import (
	"hash/crc32"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { videotest.Main(m) }

const moving = videotest.Moving

type frame struct {
	number int64
	time   time.Duration
	size   image.Point
	sum    uint32
}

type decoded struct {
	videotest.Outcome
	frames map[string][]frame
	// ends has the length of each stream that reached the decoder's output.
	ends map[string]stream.Stamp
}

// recorder is a sink, since an observer is not told a stream's length.
type recorder struct {
	Frames flowunit.In[*media.Frame]
	into   *decoded
}

func (r *recorder) Start(*stream.Stream) (flowunit.Processor, error) { return r, nil }

func (r *recorder) Process(item flowunit.Item) error {
	f, name := r.Frames.Get(item), item.Source().Name
	got := frame{number: item.Stamp().Frame, time: item.Stamp().Time, size: image.Pt(f.Upright())}
	for i := range f.Planes {
		_, height := f.PlaneSize(i)
		for y := range height {
			got.sum = crc32.Update(got.sum, crc32.IEEETable, f.Row(i, y))
		}
	}
	r.into.frames[name] = append(r.into.frames[name], got)
	return nil
}

func (r *recorder) End(item flowunit.Item) error {
	r.into.ends[item.Source().Name] = stream.Stamp{Frame: item.Stamp().Frame, Time: item.Stamp().Time}
	return nil
}

func decode(t *testing.T, runner videotest.Runner, fps float64, sources ...string) *decoded {
	t.Helper()
	return decodeOn(t, "cpu", runner, fps, sources...)
}

// decodingOn is videotest.Decoding on a device.
func decodingOn(on string, fps float64, sources ...string) *graphs.Graph {
	g := new(graphs.Graph)
	g.Add("source", "video_source").With("url", sources)
	g.Add("decode", "decode").With("fps", fps).Set("device", on)
	g.Connect("source -> decode")
	return g
}

func decodeOn(t *testing.T, on string, runner videotest.Runner, fps float64, sources ...string) *decoded {
	t.Helper()
	d := &decoded{frames: map[string][]frame{}, ends: map[string]stream.Stamp{}}
	g := decodingOn(on, fps, sources...)
	g.AddValue("record", flowunit.Spec{Kind: flowunit.Stream}, &recorder{into: d})
	g.Connect("decode -> record")
	d.Outcome = runner.Run(t, videotest.Plan(t, g))
	return d
}

func read(t *testing.T, sources ...string) *decoded {
	t.Helper()
	return decode(t, videotest.Runner{}, 0, sources...)
}

// agreesWithFFmpeg compares every frame's number and time, and the last one's size and pixels.
func agreesWithFFmpeg(t *testing.T, path string, within float64) {
	t.Helper()
	times, _ := videotest.Times(t, path)
	plan := videotest.Plan(t, videotest.Decoding(0, path))
	var stamps []stream.Stamp
	var last videotest.Picture
	videotest.Observe(t, plan, "decode", frameloom.Observer[*media.Frame]{Item: func(item flowunit.Item, f *media.Frame) {
		if stamps = append(stamps, item.Stamp()); len(stamps) == len(times) {
			last = videotest.Seen(t, f)
		}
	}})
	videotest.Runner{}.Run(t, plan).Clean(t)
	if len(stamps) != len(times) {
		t.Fatalf("%d frames, want %d", len(stamps), len(times))
	}
	for i, stamp := range stamps {
		if stamp.Frame != int64(i) || math.Abs(stamp.Time.Seconds()-times[i]) > 2e-6 || i > 0 && stamp.Time <= stamps[i-1].Time {
			t.Fatalf("frame %d is number %d at %v, want %.6f s", i, stamp.Frame, stamp.Time, times[i])
		}
	}
	last.Like(t, videotest.Shown(t, path, len(times)-1), within)
}

func eachFormat(t *testing.T, test func(t *testing.T, path string)) {
	dir := fixture.Data(t, "formats")
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), "audio_only") {
			t.Run(entry.Name(), func(t *testing.T) {
				t.Parallel()
				test(t, filepath.Join(dir, entry.Name()))
			})
		}
	}
}

func TestRealFilesAgreeWithFFmpeg(t *testing.T) {
	eachFormat(t, func(t *testing.T, path string) {
		within := 3.0
		if strings.Contains(path, "_odd_") {
			within = 6 // at odd sizes ffmpeg interpolates chroma, which shows at edges
		}
		agreesWithFFmpeg(t, path, within)
	})
}

func TestMadeFilesAgreeWithFFmpeg(t *testing.T) {
	const one, few = moving + "-frames:v 1 ", moving + "-frames:v 12 "
	for name, arguments := range map[string]string{
		"raw.h264": few, "raw.hevc": few, "raw.mjpeg": few, "raw.y4m": few, "mpeg2.mpg": few + "-c:v mpeg2video -bf 2",
		"rgb.png": one + "-pix_fmt rgb24", "rgba.png": one + "-pix_fmt rgba", "palette.png": one + "-pix_fmt pal8",
		"grey.png": one + "-pix_fmt gray", "grey16.png": one + "-pix_fmt gray16be", "rgb48.png": one + "-pix_fmt rgb48be",
		"mono.png": one + "-pix_fmt monob", "greyalpha.png": one + "-pix_fmt ya8", "moving.apng": few,
		"a.gif": few, "a.webp": one, "lossless.webp": one + "-lossless 1 -pix_fmt bgra", "a.bmp": one, "a.tiff": one + "-pix_fmt rgb24",
		"upside-down.avi": few + "-c:v rawvideo -pix_fmt bgr24", "gbr.mkv": few + "-c:v libx264rgb", "grey.mkv": few + "-c:v ffv1 -pix_fmt gray",
		"422.mp4": few + "-pix_fmt yuv422p", "422.jpg": one + "-pix_fmt yuvj422p",
		"film.mp4": few + "-r 24000/1001", "late.mp4": few + "-output_ts_offset 10", "late.ts": few + "-output_ts_offset 10",
		"variable.mkv": few + "-vf setpts=N*N+N -fps_mode passthrough",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agreesWithFFmpeg(t, videotest.Clip(t, name, arguments), 3)
		})
	}
	t.Run("grey.jpg", func(t *testing.T) {
		grey := image.NewGray(image.Rect(0, 0, 65, 33))
		for i := range grey.Pix {
			grey.Pix[i] = byte(i % 65 * 255 / 64)
		}
		agreesWithFFmpeg(t, fixture.Write(t, filepath.Join(t.TempDir(), "grey.jpg"), jpegOf(t, grey)), 1)
	})
}

func TestPackedYUVEqualsItsPlanarForm(t *testing.T) {
	for packed, planar := range map[string]string{"nv12": "yuv420p", "yuyv422": "yuv422p", "uyvy422": "yuv422p"} {
		original := videotest.Clip(t, "a.y4m", moving+"-frames:v 5 -pix_fmt "+planar)
		agreesWithFFmpeg(t, original, 3)
		path := videotest.Clip(t, "a.avi", "-i "+original+" -c:v rawvideo -pix_fmt "+packed)
		got := read(t, path, original)
		if got.Clean(t); !slices.Equal(got.frames[path], got.frames[original]) {
			t.Errorf("%s:\n got %v\nwant %v", packed, got.frames[path], got.frames[original])
		}
	}
}

func TestOrientationsAgreeWithFFmpeg(t *testing.T) {
	sums := map[uint32]bool{}
	for name, path := range videotest.Turned(t) {
		t.Run(name, func(t *testing.T) {
			agreesWithFFmpeg(t, path, 3)
			sums[crc32.ChecksumIEEE(videotest.Shown(t, path, 0).RGB)] = true
		})
	}
	if len(sums) != 16 {
		t.Errorf("ffmpeg shows %d different pictures, so some tags were not read", len(sums))
	}
}

func TestJoinedSizesKeepTheirOwn(t *testing.T) {
	path := videotest.Join(t,
		videotest.Clip(t, "a.ts", "-f lavfi -i testsrc2=s=320x240 -c:v libx264 -frames:v 10"),
		videotest.Clip(t, "b.ts", "-f lavfi -i testsrc2=s=640x360 -c:v libx264 -frames:v 10"))
	got := read(t, path)
	got.Clean(t)
	if len(got.frames[path]) != 20 {
		t.Fatalf("%d frames, want 20", len(got.frames[path]))
	}
	for i, f := range got.frames[path] {
		if size := [...]image.Point{{320, 240}, {640, 360}}[i/10]; f.size != size || f.time != time.Duration(i)*40*time.Millisecond {
			t.Errorf("frame %d is %v at %v", i, f.size, f.time)
		}
	}
}
