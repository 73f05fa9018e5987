package browsertest

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/frameloom/frameloom/internal/fixture"
)

const rulesGraph = `params:
  lines: {per_source: true, default: ["gate = 0.9,0.1 0.9,0.9", "bend = 0.1,0.9 0.3,0.8 0.5,0.9 classes=traffic light,bus"]}
  zones: {per_source: true, default: "# mind; this\nyard = 0.05,0.05 0.4,0.05 0.4,0.5 0.05,0.5"}
nodes:
  camera: {unit: video_source}
  decode: {unit: decode, with: {fps: 8}}
  find: {unit: detect, with: {model: %q}}
  track: {unit: track}
  rules: {unit: rules, with: {lines: "${lines}", zones: "${zones}"}}
edges:
  - camera -> decode -> find -> track -> rules
`

// serve starts the service with a graph, which has a place for the model.
func (s *service) serve(graph string) string {
	s.graph = []string{filepath.Join(s.dir, "graph.yaml")}
	fixture.Write(s, s.graph[0], fmt.Appendf(nil, graph, s.model))
	return s.start()
}

// stores checks a parameter of the only camera. Its numbers may be a little off, as a pointer is.
func (s *service) stores(param, want string) {
	s.Helper()
	var listing struct {
		Sources []struct{ Params map[string]string }
	}
	_, answer := s.call(http.MethodGet, "/api/sources", nil)
	must(s.T, json.Unmarshal([]byte(answer), &listing))
	got := listing.Sources[0].Params[param]
	rounded := regexp.MustCompile(`0\.\d+`).ReplaceAllStringFunc(got, func(text string) string {
		n, _ := strconv.ParseFloat(text, 64)
		return fmt.Sprint(math.Round(n*100) / 100)
	})
	if rounded != want {
		s.Errorf("%s is %q, not %q", param, got, want)
	}
}

// stroke presses at the first of some places, given as shares of the picture, and lets go at the last.
// It finds the picture by the canvas's pixels, and so does not trust the page's own sums.
func (p *tab) stroke(finger bool, shares ...float64) {
	p.Helper()
	area, err := chromedp.Run(p.ctx, chromedp.Evaluate[[4]float64](`(() => {
		const canvas = document.querySelector("#large canvas"), { width: w, height: h } = canvas, on = canvas.getBoundingClientRect();
		const copy = new OffscreenCanvas(w, h).getContext("2d");
		copy.drawImage(canvas, 0, 0);
		const data = copy.getImageData(0, 0, w, h).data, k = on.width / w;
		let left = 0, top = 0;
		while (!data[4 * (Math.floor(h * 0.7) * w + left) + 3]) left++;
		while (!data[4 * (top * w + Math.floor(w / 2)) + 3]) top++;
		return [on.left + left * k, on.top + top * k, (w - 2 * left) * k, (h - 2 * top) * k];
	})()`))
	must(p.T, err)
	send := func(mouse input.DispatchMouseEventType, touch input.DispatchTouchEventType, i int) {
		x, y := area[0]+shares[i]*area[2], area[1]+shares[i+1]*area[3]
		if !finger {
			p.do(chromedp.MouseEvent(mouse, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
			return
		}
		points := []*input.TouchPoint{{X: x, Y: y}}
		if touch == "touchEnd" {
			points = points[:0]
		}
		_, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: touch, TouchPoints: points})
		must(p.T, err)
	}
	send("mousePressed", "touchStart", 0)
	for i := 2; i < len(shares); i += 2 {
		send("mouseMoved", "touchMove", i)
	}
	send("mouseReleased", "touchEnd", len(shares)-2)
}

func (p *tab) edit() {
	p.Helper()
	p.holds(`$("#edit").checkVisibility() && !$("#edit").disabled`)
	p.click("#edit")
	p.holds(`$("#editor").checkVisibility() && $("#large canvas").width === Math.round($("#large canvas").clientWidth * devicePixelRatio)`)
}

func (p *tab) save() {
	p.Helper()
	p.click("#editor [type=submit]")
	p.holds(`$("#large").open && !$("#editor").checkVisibility()`)
}

func TestRulesAreDrawnWithAMouseAndAKeyboard(t *testing.T) {
	s := newService(t)
	origin := s.serve(rulesGraph)
	s.put(markup, s.redCar())
	p := openTab(t, origin, "status of 400")
	p.holds(`$(".tile .counts")?.textContent.includes("yard 1 inside") && $(".tile .counts").textContent.includes("gate in 0 · out 0")`)
	p.holds(`$("#sightings").textContent.includes("car #1 entered yard" + %s) && !$("img[src=x]")`, markup)
	p.click(".tile .screen")
	p.edit()
	p.holds(`$$("#rule-rows [name=name]").map((i) => i.value).join() === "gate,bend,yard" && $("[name=text]").value === "# mind; this"`)

	p.click("[data-add=line]")
	p.stroke(false, 0.5, 0.2, 0.6, 0.3, 0.7, 0.6)
	p.fill(".chosen [name=name]", "Вход 1")
	p.fill(".chosen [name=classes]", "car, person")
	p.click(".chosen .flip")
	p.stroke(false, 0.5, 0.2, 0.55, 0.1)
	p.stroke(false, 0.9, 0.5)
	p.holds(`$(".chosen [name=name]").value === "gate"`)
	p.click(".chosen .delete")
	p.save()
	const lines = "bend = 0.1,0.9 0.3,0.8 0.5,0.9 classes=traffic light,bus; Вход 1 = 0.7,0.6 0.55,0.1 classes=car,person"
	s.stores("lines", lines)
	s.stores("zones", "") // it still follows the graph
	p.holds(`$("#large .counts").textContent.includes("Вход 1 in 0") && !$("#large .counts").textContent.includes("gate")`)

	// With the keyboard alone: a zone, one of whose corners moves and another goes. It is refused at first.
	p.edit()
	p.do(chromedp.KeyEvent(kb.Tab+kb.Enter), chromedp.KeyEvent(kb.ArrowLeft, chromedp.KeyModifiers(chromedp.ModifierShift)))
	p.do(chromedp.KeyEvent(kb.ArrowUp + kb.ArrowUp + kb.Tab + kb.Delete + kb.Escape))
	p.fill(".chosen [name=name]", markup+kb.Enter)
	p.holds(`$(".chosen [name=name]").matches(":user-invalid") && !$("img[src=x]")`)
	p.fill(".chosen [name=name]", "till")
	p.fill(".chosen [name=dwell]", "soon"+kb.Enter)
	p.holds(`$("#editor .problem").textContent.includes("dwell takes a duration") && $$("#surface [data-corner]").length === 3`)
	p.shoot("editor-refused")
	p.fill(".chosen [name=dwell]", "60")
	p.save()
	const zones = "# mind; this\nyard = 0.05,0.05 0.4,0.05 0.4,0.5 0.05,0.5\ntill = 0.25,0.29 0.7,0.7 0.3,0.7 dwell=60s"
	s.stores("zones", zones)

	p.edit()
	p.click("#rule-rows .delete")
	p.click("#stop-editing")
	s.stores("lines", lines)

	// With none left, the graph's do not come back.
	p.edit()
	p.click("#rule-rows .delete")
	p.click("#rule-rows .delete")
	p.save()
	p.holds(`$$("#large .counts li").map((li) => li.dataset.kind).join() === "zone,zone"`)
}

func TestRulesAreDrawnWithAFingerOnAPortraitPicture(t *testing.T) {
	s := newService(t)
	origin := s.serve(rulesGraph)
	s.put("tall", s.loop("tall", "-f", "lavfi", "-i", "color=gray:234x416:8", "-t", "5"), "lines", "", "zones", "")
	p := openTab(t, origin)
	p.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateScale(2), chromedp.EmulateTouch))
	p.click(".tile .screen")
	p.edit()
	p.click("[data-add=zone]")
	for _, at := range [][]float64{{0.1, 0.1}, {0.9, 0.1}, {0.9, 0.5}, {0.1, 0.1}, {0.5, 0.3, 0.3, 0.4, 0.2, 0.6}} {
		p.stroke(true, at...)
	}
	p.click("[data-add=line]")
	p.stroke(true, 0.2, 0.8)
	p.stroke(true, 0.8, 0.9)
	p.holds(`$("#large").scrollWidth <= $("#large").clientWidth`)
	p.shoot("editor-portrait")
	p.save()
	s.stores("zones", "zone 1 = 0.1,0.1 0.9,0.1 0.9,0.5 0.2,0.6")
	s.stores("lines", "line 1 = 0.2,0.8 0.8,0.9")
}
