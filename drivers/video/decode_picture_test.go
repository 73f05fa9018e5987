package video_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func decodeBodies(t *testing.T, bodies ...[]byte) (pictures []videotest.Picture, outcome videotest.Outcome) {
	t.Helper()
	g := new(graphs.Graph)
	videotest.Feed(g, []string{"requests"}, bodies...)
	g.Add("decode", "decode_picture")
	g.Connect("feed -> decode.body")
	outcome = videotest.Each(t, g, "decode", func(frame *media.Frame) { pictures = append(pictures, videotest.Seen(t, frame)) })
	return pictures, outcome
}

func still(t *testing.T, name, arguments string) string {
	return videotest.Clip(t, name, videotest.Moving+"-frames:v 1 "+arguments)
}

func pngChunk(kind string, data []byte) []byte {
	body := append([]byte(kind), data...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), body...), crc32.ChecksumIEEE(body))
}

const pngHeader = 8 + 25

func TestPicturesInMemoryAreAsFFmpegShowsThem(t *testing.T) {
	paths := []string{
		still(t, "a.png", ""), still(t, "a.png", "-pix_fmt pal8"), still(t, "a.png", "-pix_fmt gray16be"), still(t, "a.png", "-pix_fmt rgba -s 33x17"),
		still(t, "a.bmp", ""), still(t, "a.webp", ""), still(t, "a.webp", "-lossless 1 -pix_fmt bgra"),
	}
	for name, path := range videotest.Turned(t) {
		if strings.HasSuffix(name, ".jpg") {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		got, outcome := decodeBodies(t, fixture.Read(t, path))
		outcome.Clean(t)
		got[0].Like(t, videotest.Shown(t, path, 0), 2)
	}
}

func TestEXIFTurnsPNGAndWebPToo(t *testing.T) {
	quarter := []byte("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00")
	webPath := still(t, "a.webp", "")
	flat, web := fixture.Read(t, still(t, "a.png", "")), fixture.Read(t, webPath)
	chunks := slices.Concat([]byte("WEBPVP8X\x0a\x00\x00\x00\x08\x00\x00\x00\x7f\x00\x00\x5f\x00\x00"), web[12:], []byte("EXIF\x1a\x00\x00\x00"), quarter)
	got, outcome := decodeBodies(t,
		slices.Concat(flat[:pngHeader], pngChunk("eXIf", quarter), flat[pngHeader:]),
		append(binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(chunks))), chunks...))
	outcome.Clean(t)
	want := videotest.Shown(t, still(t, "a.png", "-vf format=rgb24,transpose=clock"), 0)
	got[0].Like(t, want, 2)
	got[1].Like(t, videotest.Shown(t, fixture.FFmpeg(t, webPath+".png", "-i", webPath, "-vf", "format=rgb24,transpose=clock"), 0), 2)
}

func TestABodyThatIsNoPictureFailsAlone(t *testing.T) {
	path := still(t, "a.png", "")
	good, jpeg, web, bmp := fixture.Read(t, path), fixture.Read(t, still(t, "a.jpg", "")), fixture.Read(t, still(t, "a.webp", "")), fixture.Read(t, still(t, "a.bmp", ""))
	// A picture whose header alone has the size: decoding its pixels would give another error.
	claiming := func(width, height uint32) []byte {
		size := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, width), height)
		return slices.Concat(good[:8], pngChunk("IHDR", append(size, good[24:29]...)), good[pngHeader:])
	}
	var long bytes.Buffer
	if err := png.Encode(&long, image.NewGray(image.Rect(0, 0, media.MaxSide+1, 1))); err != nil {
		t.Fatal(err)
	}
	hugeJPEG := slices.Clone(jpeg)
	copy(hugeJPEG[bytes.Index(jpeg, []byte{0xff, 0xc0})+5:], []byte{0x00, 0x10, 0xf0, 0x00})
	for why, bodies := range map[string][][]byte{
		"it is empty": {nil},
		"not a JPEG, PNG, BMP or WebP": {
			[]byte("BMW"), []byte("ffconcat version 1.0\nfile " + path + "\n"), fixture.Read(t, still(t, "a.mp4", "")),
			[]byte("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:" + path + "\n#EXT-X-ENDLIST\n"),
		},
		"is cut short":       {good[:len(good)/2], jpeg[:len(jpeg)/2]},
		"cannot decode the":  {web[:len(web)/2], bmp[:len(bmp)/2], []byte("\xff\xd8\xff\xda\xff\xd9"), claiming(500, 500)},
		"outside the limits": {claiming(16000, 16000), claiming(20000, 10), claiming(1<<30, 1<<30), long.Bytes(), hugeJPEG},
	} {
		for i, body := range bodies {
			got, outcome := decodeBodies(t, body, good)
			if len(got) != 1 || len(outcome.Errors) != 1 || !strings.Contains(outcome.Errors[0].Error(), why) {
				t.Errorf("body %d gives %d pictures and %v; want %q and the next picture", i, len(got), outcome.Errors, why)
			}
		}
	}
}
