package browsertest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/frameloom/frameloom/internal/fixture"
)

const (
	aroundTheCar = "yard = 0.05,0.05 0.4,0.05 0.4,0.5 0.05,0.5"
	playing      = `$("#playing video").checkVisibility() && $("#playing video").currentTime > 0.2`
)

func (s *service) watch() string {
	s.graph = []string{filepath.Join(fixture.Root(), "examples/watch.yaml"), "--set", "folder=recordings"}
	return s.start()
}

func TestAnEventHasItsPictureAndPlaysItsClip(t *testing.T) {
	for name, token := range map[string]string{"open": "", "with a token": "a-token-that-is-long-enough"} {
		t.Run(name, func(t *testing.T) {
			s := newService(t)
			s.token = token
			p := openTab(t, s.watch(), "status of 401", "status of 410")
			if token != "" {
				p.fill("[name=token]", token+kb.Enter)
			}
			s.put(markup, s.redCar(), "zones", aroundTheCar)
			p.holds(`$("#sightings canvas.shown")?.width === 240 && $("#sightings").textContent.includes(%s) && !$("img[src=x]")`, markup)
			p.click("#sightings button")
			p.holds(playing + ` && $("#playing video").videoWidth === 416 && !$("#clip-note").checkVisibility()`)
			p.holds(`$("#playing a").download.endsWith(".mp4") && $("#playing a").href.startsWith(%s)`, map[bool]string{true: "http", false: "blob"}[token == ""])
			p.do(chromedp.KeyEvent(kb.Escape))
			p.holds(`!$("#playing").open && !$("#playing video").hasAttribute("src")`)

			must(t, os.RemoveAll(filepath.Join(s.dir, "recordings")))
			p.click("#sightings button")
			p.holds(`$("#clip-note").textContent.includes("has been deleted") && !$("#playing a").checkVisibility()`)
		})
	}
}

func TestAClipThatTheBrowserCannotPlayIsADownload(t *testing.T) {
	s := newService(t)
	p := openTab(t, s.watch())
	old := s.loop("old", "-f", "lavfi", "-i", "color=black:416x234:8,drawbox=64:32:32:32:red:fill", "-t", "5", "-c:v", "mpeg4")
	s.put("old", old, "zones", aroundTheCar)
	p.click("#sightings button")
	p.holds(`$("#clip-note").textContent.includes("cannot play") && $("#playing a").textContent === "Download the clip" && $("#playing img").naturalWidth === 416`)
	p.shoot("unplayable")
}

func TestPedestriansAreCountedAndListed(t *testing.T) {
	s := newService(t)
	s.model = fixture.Data(t, "models/yolox_nano.onnx")
	origin := s.watch()
	s.put("Campus", s.loop("campus", "-i", fixture.Data(t, "video/pedestrians.avi"), "-t", "20"), "classes", "person",
		"lines", "path = 0.55,0.2 0.45,0.75", "zones", "crossroads = 0.6,0.3 0.95,0.4 0.9,0.75 0.55,0.6")
	p := openTab(t, origin)
	p.holds(`/(in|out) [1-9]/.test($(".tile .counts")?.textContent) && /person #\d+ crossed path, going/.test($("#sightings").textContent)`)
	for scheme, size := range map[string][2]int64{"light": {1440, 1300}, "dark": {390, 844}} {
		p.scheme(scheme)
		p.do(chromedp.EmulateViewport(size[0], size[1]))
		p.shoot("rules-" + scheme)
		p.click(".tile .screen")
		p.shoot("rules-large-" + scheme)
		p.edit()
		p.stroke(false, 0.8, 0.5)
		p.holds(`$(".chosen [name=name]").value === "crossroads"`)
		p.shoot("rules-editor-" + scheme)
		p.click("#stop-editing")
		p.click("#large [data-close]")
		p.holds(`$("#seen").scrollIntoView(), $("#sightings canvas.shown") && document.documentElement.scrollWidth <= innerWidth`)
		p.shoot("rules-events-" + scheme)
		p.holds(`$("#sightings li:last-child button").click(), true`)
		p.holds(playing)
		p.shoot("rules-clip-" + scheme)
		p.do(chromedp.KeyEvent(kb.Escape))
	}
}
