package wall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

type shown struct {
	Source        string
	Frame         int64
	Width, Height float64
	Objects       []struct {
		Box       [4]float64
		Embedding []float64
	}
	rules   []rule
	picture image.Image
}

// poll asks for pictures until there are some.
func (r *rig) poll(t *testing.T, query, after string) (pictures []shown, next string) {
	t.Helper()
	response := r.get(t, "/api/wall?"+query+"&after="+after)
	for response.StatusCode == http.StatusNoContent {
		response = r.get(t, "/api/wall?"+query+"&after="+after)
	}
	_, params, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	must(t, err)
	form, err := multipart.NewReader(response.Body, params["boundary"]).ReadForm(1 << 26)
	must(t, err)
	for i, boxes := range form.Value["boxes"] {
		var s shown
		must(t, json.Unmarshal([]byte(boxes), &s))
		must(t, json.Unmarshal([]byte(form.Value["rules"][i]), &s.rules))
		file, err := form.File["picture"][i].Open()
		must(t, err)
		s.picture, err = jpeg.Decode(file)
		must(t, err)
		pictures = append(pictures, s)
	}
	return pictures, form.Value["after"][0]
}

func TestBoxesBelongToTheirPicture(t *testing.T) {
	// The finder is slower than the cameras, so frames are dropped on the way.
	r := newRig(t, &finder{work: 25 * time.Millisecond}, "a", "b", "unwatched")
	last, after := map[string]int64{"a": -1, "b": -1}, ""
	for range 12 {
		var pictures []shown
		pictures, after = r.poll(t, "source=a&source=b&source=unknown&large=b", after)
		for _, s := range pictures {
			if before, asked := last[s.Source]; !asked || s.Frame <= before {
				t.Fatalf("got frame %d of %s, after %v", s.Frame, s.Source, last)
			}
			last[s.Source] = s.Frame
			width, box := s.picture.Bounds().Dx(), s.Objects[0].Box
			if want := map[string]int{"a": tileSide, "b": sceneWidth}[s.Source]; width != want {
				t.Errorf("the picture of %s is %d wide, not %d", s.Source, width, want)
			}
			scale := float64(width) / s.Width
			if red, _, _, _ := s.picture.At(int((box[0]+50)*scale), int((box[1]+50)*scale)).RGBA(); red < 0xf000 {
				t.Errorf("frame %d of %s has no square in its box %v", s.Frame, s.Source, box)
			}
			if s.Objects[0].Embedding != nil {
				t.Error("an embedding was sent with a picture")
			}
		}
	}
	r.feeds.mu.Lock()
	defer r.feeds.mu.Unlock()
	if last["a"] < 0 || last["b"] < 0 || !r.feeds.byName["unwatched"].ordered.IsZero() {
		t.Errorf("pictures were made of other cameras than those asked for: %v", last)
	}
}

func TestFramesAreShownWithoutObjects(t *testing.T) {
	r := newRig(t, nil, "a")
	pictures, _ := r.poll(t, "source=a", "")
	if s := pictures[0]; s.Objects == nil || len(s.Objects) > 0 || s.Width != sceneWidth {
		t.Errorf("got %+v", s)
	}
	eventually(t, "it has a rate", func() bool { return r.Rate("a") > 1 })
	must(t, r.graph.RemoveStream(t.Context(), "camera", "a"))
	if r.Forget("a"); r.Rate("a") != 0 {
		t.Error("a forgotten camera has a rate")
	}
}

func TestPicturesAreUprightWithSquarePixels(t *testing.T) {
	host := cpu.New()
	for _, format := range []media.Format{{Depth: 8, ShiftX: 1, ShiftY: 1}, {Depth: 10, ShiftX: 1, Matrix: media.BT709}} {
		frame := videotest.Noise(t, host, 641, 321, format)
		frame.PixelAspect, frame.Orientation = 2, media.Orientation{FlipY: true, Transpose: true}
		encoded, err := encode(host, frame, 400)
		must(t, err)
		frame.Release()
		if size, err := jpeg.DecodeConfig(bytes.NewReader(encoded)); err != nil || size.Width != 100 || size.Height != 400 {
			t.Errorf("%+v gave %dx%d, %v", format, size.Width, size.Height, err)
		}
	}
}

func TestAMalformedFrameIsAnError(t *testing.T) {
	host := cpu.New()
	frame := videotest.Noise(t, host, 8, 8, media.Format{Depth: 8})
	defer frame.Release()
	frame.Width = 1000
	if _, err := encode(host, frame, tileSide); err == nil || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("got %v", err)
	}
}

func TestPicturesStayWithinTheirShareAndStopWithTheViewer(t *testing.T) {
	const cost, watched, step = 4 * time.Millisecond, time.Minute, 40 * time.Millisecond
	s, start := newFeeds(), time.Now()
	var names []string
	for i := range 64 {
		names = append(names, fmt.Sprint("camera", i))
	}
	made := map[string]int{}
	for since := time.Duration(0); since < watched+2*linger; since += step {
		now := start.Add(since)
		// All frames come at once, so that they compete for the few that may be held.
		var orders []order
		for _, name := range names {
			s.count(name, now)
			if o, ok := s.order(name, 4, now); ok {
				orders, made[name] = append(orders, o), made[name]+1
			}
		}
		if len(orders) > mostHeld || len(orders) > 0 && (since <= time.Second || since > watched+linger) {
			t.Fatalf("%d frames are held at %v", len(orders), since)
		}
		for _, o := range orders {
			s.deliver(o, &picture{}, cost)
		}
		if since >= time.Second && since < watched {
			s.look(names, "", 0, now)
		}
	}
	fair := watched.Seconds() * 4 * cpuShare / cost.Seconds() / 64
	for _, name := range names {
		if got := float64(made[name]); got < 0.85*fair || got > 1.15*fair {
			t.Errorf("%s had %g pictures, and its share is %.0f", name, got, fair)
		}
	}
}

func TestTheLastOfABurstHasItsTurn(t *testing.T) {
	const cameras = 4 * mostHeld
	s, now, made := newFeeds(), time.Now(), map[string]int{}
	for range 12 {
		now = now.Add(time.Second)
		var orders []order
		for i := range cameras {
			name := fmt.Sprint(i)
			s.count(name, now)
			s.look([]string{name}, "", 0, now)
			if o, ok := s.order(name, 2, now); ok {
				orders, made[name] = append(orders, o), made[name]+1
			}
		}
		for _, o := range orders {
			s.deliver(o, &picture{}, time.Millisecond)
		}
	}
	for i := range cameras {
		if made[fmt.Sprint(i)] < 2 {
			t.Fatalf("the pictures went to %v", made)
		}
	}
}

func TestRate(t *testing.T) {
	for _, want := range []float64{0.1, 1, 5, 60} {
		s, now := newFeeds(), time.Now()
		for range 400 {
			now = now.Add(time.Duration(float64(time.Second) / want))
			s.count("a", now)
		}
		if got := s.rate("a", now.Add(time.Duration(0.9*float64(time.Second)/want))); math.Abs(got-want) > want/100 {
			t.Errorf("%g frames a second were measured as %g", want, got)
		}
		if got := s.rate("a", now.Add(21*time.Second)); got != 0 {
			t.Errorf("a camera that has stopped has the rate %g", got)
		}
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	r := newRig(t, nil)
	many := "/api/wall?"
	for i := range MaxSources + 1 {
		many += fmt.Sprintf("source=%d&", i)
	}
	for path, want := range map[string]string{
		"/api/wall": "name from 1 to 256", many: "name from 1 to 256", "/api/wall?source=a&after=x": "after must be a number",
		"/api/events?results=perhaps": "results must be 1 or 0",
	} {
		if response := r.get(t, path); response.StatusCode != http.StatusBadRequest || !strings.Contains(text(t, response), want) {
			t.Errorf("%.40s gave %s, without %q", path, response.Status, want)
		}
	}
}

func BenchmarkPicture(b *testing.B) {
	host := cpu.New()
	for _, size := range [][3]int{{1920, 1080, tileSide}, {1920, 1080, largeSide}, {640, 360, tileSide}} {
		b.Run(fmt.Sprintf("%dp to %d", size[1], size[2]), func(b *testing.B) {
			frame := videotest.Noise(b, host, size[0], size[1], media.Format{Depth: 8, ShiftX: 1, ShiftY: 1})
			defer frame.Release()
			for b.Loop() {
				_, err := encode(host, frame, size[2])
				must(b, err)
			}
		})
	}
}
