package web_test

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	_ "github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

func redFrame() *media.Frame {
	picture := image.NewRGBA(image.Rect(0, 0, 16, 8))
	draw.Draw(picture, picture.Rect, image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
	frame, _ := media.FrameOf(cpu.New(), picture)
	return frame
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("oh") }

// byWord gives a result for each word of the body.
func byWord() *work {
	return &work{do: func(item flowunit.Item, body string, put func(any)) error {
		for word := range strings.FieldsSeq(body) {
			switch word {
			case "skip":
				item.Skip()
			case "fail":
				return errors.New(`a "bad" body`)
			case "panic":
				panic("oh")
			case "frame":
				put(redFrame())
			default:
				put(map[string]any{
					"bytes": []byte{1, 2}, "text": "<é>", "json": map[string]int{"a": 1}, "nan": math.NaN(), "explosive": explosive{},
					"tensors": &media.Tensors{List: []media.Tensor{{Memory: redFrame().Planes[0].Memory}}}, "long": strings.Repeat("x", 1001),
				}[word])
			}
		}
		return nil
	}}
}

func TestAnswers(t *testing.T) {
	for kind, cases := range map[flowunit.Kind]map[string]string{
		flowunit.Map: {
			"bytes": "200 application/octet-stream \x01\x02$", "text": "200 text/plain; charset=utf-8 <é>$", "json": `200 application/json {"a":1}\n$`,
			"skip": "204  $", "fail": `422 application/json {"error":".*a \\"bad\\" body \(node work\)"}`, "panic": "500 .*oh", "": "500 .*owes",
			"nan": "500 .*NaN", "explosive": "500 .*the log", "tensors": "500 .*raw memory", "long": "500 .*1000 bytes",
		},
		flowunit.Expand: {
			"json": `200 application/x-ndjson {"a":1}\n$`, "json json": `200 application/x-ndjson ({"a":1}\n){2}$`, "text text": "200 .* <é><é>$",
			"": "204", "skip": "204", "json fail": "422 .*bad", "panic": "500", "frame frame": "500 .*one picture", "json text": "500 .*both",
		},
	} {
		g := chain(kind, byWord())
		g.Nodes[2].With("max_body", 1000)
		s := start(t, g)
		for body, want := range cases {
			like(t, s.post(body), want)
		}
	}
}

func TestAFrameIsAJPEG(t *testing.T) {
	body, ok := strings.CutPrefix(start(t, chain(flowunit.Map, byWord())).post("frame"), "200 image/jpeg ")
	picture, err := jpeg.Decode(strings.NewReader(body))
	must(t, err)
	if red, green, _, _ := picture.At(15, 7).RGBA(); !ok || picture.Bounds().Dx() != 16 || red < 0xf000 || green > 0x1000 {
		t.Errorf("got %v of %v", picture.Bounds(), picture.At(15, 7))
	}
}

func TestObjectsAreAsJSONLWritesThem(t *testing.T) {
	nan := float32(math.NaN())
	for _, kind := range []flowunit.Kind{flowunit.Map, flowunit.Expand} {
		g := chain(kind, echo())
		g.Remove("reply")
		g.AddValue("find", flowunit.Spec{}, flowunit.Func(func(any) (*media.Objects, error) {
			return &media.Objects{Width: 64, Height: 48, List: []media.Object{{Score: nan}, {
				Label: `a "cat"`, Class: 15, Score: 0.81649, Box: media.Box{Left: 1.26, Top: 2.04, Width: 30.17, Height: 7.33},
				Embedding: []float32{0.1, nan}, Attributes: []media.Attribute{{Name: "colour", Label: "red", Score: 0.5}},
			}}}, nil
		}))
		path := filepath.Join(t.TempDir(), "out.jsonl")
		g.Add("reply", "http_reply")
		g.Add("file", "jsonl").With("path", path)
		g.Connect("work -> find -> reply", "find -> file")
		s := start(t, g)
		got := s.post("x")
		s.Close()
		must(t, s.Wait())
		if want := string(fixture.Read(t, path)); !strings.HasSuffix(got, "json "+want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

type route struct {
	In          flowunit.In[[]byte]
	Left, Right flowunit.Out[[]byte]
}

func (u *route) Process(item flowunit.Item) error {
	map[string]flowunit.Out[[]byte]{"left": u.Left, "right": u.Right}[string(u.In.Get(item))].Forward(item, u.In)
	return nil
}

func TestEachBranchMayHaveAReply(t *testing.T) {
	g := chain(flowunit.Condition, &route{})
	g.Remove("reply")
	g.Add("left", "http_reply")
	g.Add("right", "http_reply")
	g.Connect("work.left -> left", "work.right -> right")
	s := start(t, g)
	like(t, s.post("left"), "200 .* left$")
	like(t, s.post("right"), "200 .* right$")
}

func TestAReplyNeedsARequest(t *testing.T) {
	_, err := unittest.Named(t, "http_reply").Try(unittest.In("body", "x"))
	like(t, fmt.Sprint(err), ".*of an http_request, but its streams come from test")
}
