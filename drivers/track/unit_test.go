package track

import (
	"bytes"
	"encoding/csv"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers/detect"
	_ "github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestMain(m *testing.M) { videotest.Main(m) }

func (c clip) inputs() (all []*media.Objects) {
	for _, f := range c {
		all = append(all, f.found)
	}
	return all
}

func TestTheUnitTakesItsLifetime(t *testing.T) {
	c := film(2, func(at float64) []media.Object {
		if at > 0.5 && at < 1.5 {
			return nil
		}
		o := stroll(at)
		o[0].Points = []media.Point{{X: 1}} // the unit must move a copy
		return o
	})
	for lifetime, want := range map[string]int{"2s": 1, "500ms": 2} {
		got := unittest.Named(t, "track").With("lifetime", lifetime).Run(unittest.In("objects", c.inputs()...))
		if tracks := numbers(unittest.Out[*media.Objects](got, "objects").Values...); len(tracks) != want {
			t.Errorf("with %s, the tracks are %v", lifetime, tracks)
		}
	}
	if _, err := unittest.Named(t, "track").With("lifetime", "0s").Try(unittest.In("objects", c.inputs()...)); err == nil || !strings.Contains(err.Error(), "above 0") {
		t.Errorf("the refusal of no lifetime is %v", err)
	}
}

func TestAClipHasTheSameTracksBesideOthers(t *testing.T) {
	inputs := scene("running", 25, 1).inputs()
	run := func(names ...string) map[string][]*media.Objects {
		g, got := new(graphs.Graph), map[string][]*media.Objects{}
		videotest.Feed(g, names, inputs...)
		g.Add("track", "track")
		g.Connect("feed -> track")
		plan := videotest.Plan(t, g)
		videotest.Observe(t, plan, "track", frameloom.Observer[*media.Objects]{Item: func(item flowunit.Item, o *media.Objects) {
			got[item.Source().Name] = append(got[item.Source().Name], o.Clone())
		}})
		videotest.Runner{}.Run(t, plan).Clean(t)
		return got
	}
	alone, together := run("a")["a"], run("b", "a", "c")
	if len(alone) != len(inputs) || !reflect.DeepEqual(alone, together["a"]) || !reflect.DeepEqual(alone, together["c"]) {
		t.Errorf("the tracks are %v alone, and %v beside others", numbers(alone...), numbers(together["a"]...))
	}
}

func TestTheExampleFollowsThePedestrians(t *testing.T) {
	g, err := graphs.Load(fixture.Root() + "/examples/track.yaml")
	if err != nil {
		t.Fatal(err)
	}
	output, set := filepath.Join(t.TempDir(), "tracks.csv"), graphs.Set{}
	for name, value := range map[string]any{
		"source": fixture.Data(t, "video/pedestrians.avi"), "model": fixture.Data(t, "models/yolox_nano.onnx"), "classes": "person", "every": 2, "output": output,
	} {
		set[name] = graphs.ValueOf(value)
	}
	plan, err := g.Check(set)
	if err != nil {
		t.Fatal(err)
	}
	videotest.Runner{}.Run(t, plan).Clean(t)
	rows, err := csv.NewReader(bytes.NewReader(fixture.Read(t, output))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	c := labelled(t, "PETS09-S2L1", 10, 768, 576)
	results := make([]*media.Objects, len(c))
	for i := range results {
		results[i] = new(media.Objects)
	}
	for _, row := range rows[1:] {
		cell := func(name string) float32 {
			value, _ := strconv.ParseFloat(row[slices.Index(rows[0], name)], 32) // a wrong one costs its score
			return float32(value)
		}
		r := results[int(cell("frame"))]
		r.List = append(r.List, media.Object{Track: int64(cell("track")), Box: media.Box{Left: cell("left"), Top: cell("top"), Width: cell("width"), Height: cell("height")}})
	}
	// Models differ a little from machine to machine, and one swap of two people costs a point or two.
	if hota, idf1 := c.scores(results); hota < 54.4 || idf1 < 71.9 {
		t.Errorf("HOTA is %.1f and IDF1 %.1f", hota, idf1)
	}
}
