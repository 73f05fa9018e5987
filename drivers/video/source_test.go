package video_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
)

func jpegOf(t *testing.T, picture image.Image) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestSearch(t *testing.T) {
	clip := fixture.Read(t, videotest.Clip(t, "a.mp4", moving+"-frames:v 2"))
	t.Chdir(t.TempDir())
	for _, name := range []string{"in/a.mp4", "in/B.MOV", "in/sub/c.mp4", "in/.hidden.mp4", "in/x.part.mp4", "in/notes.txt", "odd[1]/d.mp4"} {
		fixture.Write(t, name, clip)
	}
	if err := os.Symlink("..", "in/sub/loop"); err != nil {
		t.Fatal(err)
	}
	for arguments, want := range map[string]string{
		"in":                        "in/B.MOV in/a.mp4 in/sub/c.mp4",
		"in/":                       "in/B.MOV in/a.mp4 in/sub/c.mp4",
		"in/*.mp4":                  "in/a.mp4",
		"in/**/*.mp4":               "in/a.mp4 in/sub/c.mp4",
		"in/notes.txt":              "in/notes.txt",
		"in/x.part.mp4":             "in/x.part.mp4",
		"in/sub/../*.mp4":           "in/a.mp4",
		"i?/s*/*.mp4":               "in/sub/c.mp4",
		"odd[1]":                    "odd[1]/d.mp4",
		"odd[1]/*.mp4":              "odd[1]/d.mp4",
		"./in/a.mp4 in/a.mp4 in/a*": "./in/a.mp4",
		"in/a.mp4 in":               "in/B.MOV in/a.mp4 in/sub/c.mp4",
	} {
		got := read(t, strings.Fields(arguments)...)
		if names := slices.Sorted(maps.Keys(got.frames)); strings.Join(names, " ") != want || got.Stats.Streams != len(names) || len(got.Errors) > 0 {
			t.Errorf("%s gives %d streams, %v and %v; want %s", arguments, got.Stats.Streams, names, got.Errors, want)
		}
	}
}

func TestNamesAreNotReadAsPatternsOrProtocols(t *testing.T) {
	var contents [][]byte
	endings := []string{".mp4", ".png", ".jpg"}
	for _, ending := range endings {
		contents = append(contents, fixture.Read(t, videotest.Clip(t, "a"+ending, moving+"-frames:v 1")))
	}
	t.Chdir(t.TempDir())
	var names []string
	for _, stem := range []string{"a b", "12:30:00", "concat:a", "pipe:0", "%d", "1", "2", "%03d", "100%", "[1]", "{a,b}", "*", "?", "-x", "é\xff"} {
		for i, ending := range endings {
			names = append(names, fixture.Write(t, stem+ending, contents[i]))
		}
	}
	got := read(t, names...)
	got.Clean(t)
	for _, name := range names {
		if len(got.frames[name]) != 1 {
			t.Errorf("%q gives %d frames", name, len(got.frames[name]))
		}
	}
}

func TestABadSourceGivesOneErrorAndTheOthersFinish(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, content []byte) string { return fixture.Write(t, filepath.Join(dir, name), content) }
	good, png := videotest.Clip(t, "a.mp4", moving+"-frames:v 5"), videotest.Clip(t, "a.png", moving+"-frames:v 1")
	noise, text := make([]byte, 50000), bytes.Repeat([]byte("Some words on a line.\n"), 500)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	claiming := func(width, height uint32) []byte {
		content := fixture.Read(t, png)
		binary.BigEndian.PutUint32(content[16:], width)
		binary.BigEndian.PutUint32(content[20:], height)
		binary.BigEndian.PutUint32(content[29:], crc32.ChecksumIEEE(content[12:29]))
		return content
	}
	hugeJPEG := jpegOf(t, image.NewGray(image.Rect(0, 0, 64, 64)))
	hugeJPEG = slices.Insert(hugeJPEG, len(hugeJPEG)-2, make([]byte, 1<<20)...) // enough data to make the size credible
	copy(hugeJPEG[bytes.Index(hugeJPEG, []byte{0xff, 0xc0})+5:], []byte{0x3a, 0, 0x3a, 0})
	const sound, notVideo = "-f lavfi -i sine=d=0.3 ", "not a video or a picture"
	cover := sound + "-i " + png + " -map 0 -map 1 -c:v copy -disposition:v attached_pic"
	for path, want := range map[string]string{
		filepath.Join(dir, "missing.mp4"): "no such file", filepath.Join(dir, "*.none"): "no file matches", t.TempDir(): "holds no video",
		write("empty.mp4", nil):                                                  "empty",
		videotest.Clip(t, "sound.mp4", sound):                                    "audio only",
		videotest.Clip(t, "sound.wav", sound):                                    "audio only",
		videotest.Clip(t, "cover.m4a", cover):                                    "audio only",
		videotest.Clip(t, "cover.flac", cover):                                   "audio only",
		write("text.txt", text):                                                  notVideo,
		write("text.mp4", text):                                                  "is no video",
		write("text.jpg", text):                                                  notVideo,
		write("noise", noise):                                                    notVideo,
		write("noise.mp4", noise):                                                "is no video",
		write("noise.png", noise):                                                notVideo,
		write("noise.jpg", noise):                                                notVideo,
		write("noise.ts", noise):                                                 notVideo,
		write("noise.h264", noise):                                               notVideo,
		write("noise.mkv", noise):                                                notVideo,
		write("cut.mp4", fixture.Read(t, good)[:2000]):                           "no index",
		write("huge.png", claiming(60000, 60000)):                                "outside the limits",
		write("large.png", claiming(15000, 15000)):                               "outside the limits",
		write("huge.jpg", hugeJPEG):                                              "outside the limits",
		write("huge.y4m", []byte("YUV4MPEG2 W15000 H15000 F25:1 C420\nFRAME\n")): "outside the limits",
		videotest.Clip(t, "wide.png", "-f lavfi -i color=s=17000x2 -frames:v 1"): "outside the limits",
	} {
		got := read(t, path, good)
		if len(got.Errors) != 1 || got.Errors[0].Stream != path || !strings.Contains(got.Errors[0].Err.Error(), want) {
			t.Errorf("%s gives %v, want one error with %q", filepath.Base(path), got.Errors, want)
		}
		if len(got.frames[good]) != 5 || len(got.frames[path]) != 0 {
			t.Errorf("%s gives %d frames, and the good source %d", filepath.Base(path), len(got.frames[path]), len(got.frames[good]))
		}
	}
}

func TestTruncatedVideo(t *testing.T) {
	const silent, sound = moving + "-t 3 -g 10 ", moving + "-f lavfi -i sine -t 3 -g 10 "
	for name, arguments := range map[string]string{
		"faststart.mp4": "-movflags faststart", "fragmented.mp4": "-movflags frag_keyframe+empty_moov",
		"a.mkv": "", "a.webm": "-cpu-used 8", "a.ts": "", "a.m2ts": "", "a.avi": "", "a.flv": "-c:v libx264",
	} {
		for kind, input := range map[string]string{"silent": silent, "sound": sound} {
			t.Run(kind+" "+name, func(t *testing.T) {
				t.Parallel()
				path := videotest.Clip(t, name, input+arguments)
				whole, content := read(t, path), fixture.Read(t, path)
				whole.Clean(t)
				missed := 0
				for percent := 35; percent < 92; percent += 4 {
					size := len(content)*percent/100 | 1 // a transport stream that is cut between packets is whole
					cut := fixture.Write(t, filepath.Join(t.TempDir(), name), content[:size])
					got := read(t, cut)
					if len(got.Errors) == 0 && missed == 0 {
						missed++ // a cut may happen to fall between two fragments or tags, and leave a whole file
					} else if len(got.Errors) != 1 || !errors.Is(got.Errors[0], media.ErrTruncated) {
						t.Errorf("cut at %d%%, it gives %v", percent, got.Errors)
					}
					if percent%20 != 15 {
						continue
					}
					times, _ := videotest.Times(t, cut)
					frames := got.frames[cut]
					if sure := max(0, len(frames)-5); len(frames) != len(times) || !slices.Equal(frames[:sure], whole.frames[path][:sure]) {
						t.Errorf("cut at %d%%, it gives %d frames, want the first %d", percent, len(frames), len(times))
					}
				}
			})
		}
	}
}

func TestTruncatedPictures(t *testing.T) {
	for _, name := range []string{"a.jpg", "a.png"} {
		content := fixture.Read(t, videotest.Clip(t, name, moving+"-frames:v 1"))
		cut := fixture.Write(t, filepath.Join(t.TempDir(), name), content[:len(content)*2/3])
		if got := read(t, cut); len(got.Errors) != 1 || !errors.Is(got.Errors[0], media.ErrTruncated) {
			t.Errorf("%s gives %v", name, got.Errors)
		}
		// Phones append films and their own notes to a picture.
		longer := fixture.Write(t, filepath.Join(t.TempDir(), name), append(content, "\xff\xda and more"...))
		if got := read(t, longer); len(got.Errors) > 0 || len(got.frames[longer]) != 1 {
			t.Errorf("%s with a trailer gives %d frames and %v", name, len(got.frames[longer]), got.Errors)
		}
	}
}

func TestWholeFilesAreNotCalledTruncated(t *testing.T) {
	const longSound = "-f lavfi -i testsrc2=s=128x96:d=1 -f lavfi -i sine=d=4 "
	ts := fixture.Read(t, videotest.Clip(t, "a.ts", moving+"-t 1"))
	paths := []string{
		fixture.Write(t, filepath.Join(t.TempDir(), "begun-late.ts"), slices.Concat(ts[len(ts)-100:], ts)),
		videotest.Clip(t, "slow.avi", "-f lavfi -i testsrc2=s=128x96:r=1/3 -frames:v 3"),
		videotest.Clip(t, "gaps.avi", moving+"-frames:v 5 -vf setpts=N*60 -fps_mode passthrough"),
		videotest.Clip(t, "copied.avi", "-i "+videotest.Clip(t, "a.mp4", "-f lavfi -i testsrc2=s=128x96:r=1/3 -frames:v 3")+" -c copy"),
		fixture.Write(t, filepath.Join(t.TempDir(), "padded.ts"), slices.Concat(ts, make([]byte, 100))),
		fixture.Write(t, filepath.Join(t.TempDir(), "trailer.mp4"), append(fixture.Read(t, videotest.Clip(t, "a.mp4", moving+"-t 1")), "a maker's notes"...)),
		videotest.Clip(t, "live.mkv", moving+"-t 1 -live 1"),
		videotest.Clip(t, "streamed.avi", moving+"-t 1 -seekable 0"),
		videotest.Clip(t, "streamed.flv", moving+"-t 1 -seekable 0"),
		videotest.Clip(t, "list.m3u8", moving+"-t 1"),
	}
	for _, ending := range []string{"mp4", "mkv", "avi", "ts", "flv", "mpg", "wmv", "nut"} {
		paths = append(paths, videotest.Clip(t, "a."+ending, longSound))
	}
	read(t, paths...).Clean(t)
}

func fifo(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPipes(t *testing.T) {
	var writers sync.WaitGroup
	defer writers.Wait()
	files := map[string]string{}
	for _, name := range []string{"a.ts", "a.mkv", "a.h264", "a.y4m", "a.flv", "a.avi", "a.mjpeg", "a.png", "a.jpg"} {
		pipe := fifo(t)
		files[pipe] = videotest.Clip(t, name, moving+"-frames:v 30 -update 1")
		content := fixture.Read(t, files[pipe])
		writers.Go(func() {
			if err := os.WriteFile(pipe, content, 0); err != nil {
				t.Error(err)
			}
		})
	}
	got := read(t, slices.Collect(maps.Keys(files))...)
	got.Clean(t)
	for pipe, file := range files {
		if want := read(t, file).frames[file]; !slices.Equal(got.frames[pipe], want) {
			t.Errorf("%s through a pipe:\n got %v\nwant %v", filepath.Base(file), got.frames[pipe], want)
		}
	}
}

func TestAStalledPipeDoesNotHoldUpClosing(t *testing.T) {
	content := fixture.Read(t, videotest.Clip(t, "a.y4m", moving+"-frames:v 20"))
	for name, size := range map[string]int{"no writer": -1, "nothing": 0, "half a header": 10, "some frames": len(content) / 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pipe := fifo(t)
			got := decode(t, videotest.Runner{During: func(run *scheduler.Graph) {
				if size >= 0 {
					writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
					if err != nil {
						t.Fatal(err)
					}
					defer writer.Close()
					if _, err := writer.Write(content[:size]); err != nil {
						t.Error(err)
					}
				}
				time.Sleep(200 * time.Millisecond) // either order must work, but a waiting reader is the harder case
				run.Close()
				select {
				case <-run.Done():
				case <-time.After(10 * time.Second):
					t.Error("the run has not ended")
				}
			}}, 0, pipe)
			got.Clean(t)
		})
	}
}

func TestAPlaylistCannotReachTheNetwork(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	var server sync.WaitGroup
	defer server.Wait()
	defer listener.Close()
	server.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			t.Error("FFmpeg connected")
			connection.Close()
		}
	})
	for name, text := range map[string]string{
		"a.m3u8":      "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://%s/a.ts\n#EXT-X-ENDLIST\n",
		"master.m3u8": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nhttp://%s/a.m3u8\n",
		"a.ffconcat":  "ffconcat version 1.0\nfile 'tcp://%s'\n",
		"a.mpd": `<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>
			<AdaptationSet mimeType="video/mp4"><Representation id="1"><BaseURL>http://%s/a.mp4</BaseURL></Representation></AdaptationSet></Period></MPD>`,
	} {
		path := fixture.Write(t, filepath.Join(t.TempDir(), name), fmt.Sprintf(text, listener.Addr()))
		if got := read(t, path); len(got.Errors) != 1 {
			t.Errorf("%s gives %v", name, got.Errors)
		}
	}
}
