package browsertest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
)

const markup = `<img src=x onerror="alert(1)">&amp;#?%`

func TestACameraIsAddedWatchedAndRemoved(t *testing.T) {
	s := newService(t)
	p := openTab(t, s.start(), "status of 400")
	p.holds(`$("#empty").checkVisibility() && $("#bottleneck").textContent === "Little load"`)
	p.shoot("empty")

	p.click("#add-first")
	p.fill("[name=name]", markup)
	p.fill("[name=url]", "ftp://127.0.0.1/a"+kb.Enter)
	p.holds(`$("#adding .problem").checkVisibility() && $("#adding .problem").textContent.includes("rtsp")`)
	p.shoot("refused")
	p.fill("[name=url]", s.redCar())
	p.fill("[data-param=fps]", "4"+kb.Enter)
	p.holds(`!$("#adding").open && tile(%s).dataset.health === "up" && !$("#empty").checkVisibility()`, markup)
	p.holds(`tile(%s).querySelector(".about").textContent === "car ×1" && Math.abs(parseFloat($(".tile .rate").textContent) - 4) < 0.7`, markup)
	p.holds(`$("#events").textContent.includes(%s + " was added") && !$("img[src=x]")`, markup)
	p.holds(`$$("#drawing text").some((t) => /^cpu · [1-9].*queue \d+$/.test(t.textContent))`)

	// With the keyboard, to the large view, where the car is red and has a box along its lower edge.
	p.do(chromedp.Focus(chromedp.CSS(".tile .screen")), chromedp.KeyEvent(kb.Enter))
	p.holds(`$("#large").open && $("#large-name").textContent === %s && $("#facts").textContent.includes("416×234")`, markup)
	p.holds(`(() => {
		const canvas = $("#large canvas"), copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d"), k = canvas.width / 416;
		copy.drawImage(canvas, 0, 0);
		const [red, green] = copy.getImageData(80 * k, 48 * k, 1, 1).data;
		return red > 200 && green < 60;
	})()`)
	p.do(chromedp.KeyEvent(kb.Escape))
	p.holds(`!$("#large").open && document.activeElement === $(".tile .screen")`)

	p.click("#add")
	p.fill("[name=name]", markup)
	p.fill("[name=url]", s.redCar()+kb.Enter)
	p.holds(`$("#adding .problem").textContent.includes("already")`)
	p.click("#adding [data-close]")

	p.click(".tile .remove")
	p.holds(`$("#removing-title").textContent === "Remove " + %s + "?"`, markup)
	p.click("#removing [data-close]")
	p.holds(`!$("#removing").open && tile(%s)`, markup)
	p.click(".tile .remove")
	p.click("#removing [type=submit]")
	p.holds(`$("#empty").checkVisibility() && $("#events").textContent.includes("was removed") && !$("img[src=x]")`)
}

func TestTheTokenIsAskedForAndAnOutageIsOutlived(t *testing.T) {
	s := newService(t)
	s.token = "a-token-that-is-long-enough"
	origin := s.start()
	s.put("door", s.redCar())
	s.put("rare", s.redCar(), "fps", "0.01")
	s.put("gone", "rtsp://"+cameratest.FreeAddress(t)+"/stream")
	p := openTab(t, origin, "status of 401", "net::ERR_")
	p.holds(`$("#asking").open && !$("#asking .problem").checkVisibility()`)
	p.fill("[name=token]", "wrong"+kb.Enter)
	p.holds(`$("#asking").open && $("#asking .problem").checkVisibility()`)
	p.shoot("token")
	p.fill("[name=token]", s.token+kb.Enter)
	p.holds(`tile("door").dataset.frame && $("#events").textContent.includes("door is up")`)
	p.holds(`tile("gone").dataset.health === "down" && tile("gone").querySelector(".veil").textContent.includes("refused")`)
	p.holds(`tile("rare").dataset.health === "stale" && tile("door").dataset.health === "up"`)

	s.kill()
	p.holds(`$("#offline").checkVisibility() && $("#add").disabled`)
	p.shoot("offline")
	p.holds(`delete tile("door").dataset.frame`)
	s.start()
	p.holds(`!$("#offline").checkVisibility() && tile("door").dataset.frame && $("#events").textContent.split("door is up").length === 3`)
	if urls := p.asked(s.token); len(urls) > 0 {
		t.Errorf("the token is in %s", urls[0])
	}
}

func TestOnlyVisibleTilesOfManyAreAskedFor(t *testing.T) {
	s := newService(t)
	origin := s.start()
	for i := range 64 {
		s.put(fmt.Sprint("camera ", i), s.redCar(), "fps", "1")
	}
	p := openTab(t, origin)
	p.do(chromedp.EmulateViewport(2560, 2500))
	p.holds(`$$(".tile[data-frame]").length === 64`)
	p.do(chromedp.EmulateViewport(390, 844))
	p.holds(`document.documentElement.scrollWidth <= 390`)
	p.shoot("many")
	p.holds(`tile("camera 63").scrollIntoView({block: "end"}), true`)
	eventually(t, "only the last cameras are asked for", func() bool {
		asked := p.asked("api/wall")
		_, query, _ := strings.Cut(asked[len(asked)-1], "?")
		values, _ := url.ParseQuery(query)
		return slices.Contains(values["source"], "camera 63") && len(values["source"]) < 16
	})

	// A headless tab is never hidden, so the page is only told that it is.
	const hide = `Object.defineProperty(document, "hidden", {value: %s === "hidden", configurable: true}), document.dispatchEvent(new Event("visibilitychange"))`
	p.holds(hide, "hidden")
	time.Sleep(500 * time.Millisecond)
	before := len(p.asked("api/"))
	if time.Sleep(3 * time.Second); len(p.asked("api/")) != before {
		t.Errorf("a hidden tab asked for %q", p.asked("api/")[before:])
	}
	p.holds(`delete tile("camera 63").dataset.frame`)
	p.holds(hide, "visible")
	p.holds(`tile("camera 63").dataset.frame`)
}

func TestRealFootageInLightAndDarkAndOnAPhone(t *testing.T) {
	s := newService(t)
	s.model = fixture.Data(t, "models/yolox_nano.onnx")
	clips := map[string]string{"Campus": "pedestrians.avi", "Motorway": "highway-1080p.mp4", "Shop floor": "shop-1080p-hevc.mp4", "Meeting room": "room.mp4", "Reception": "face.mkv"}
	origin := s.start()
	for name, file := range clips {
		s.put(name, s.loop(file, "-i", fixture.Data(t, "video/"+file), "-t", "8", "-vf", "fps=10,scale=1280:-2"), "fps", "3")
	}
	s.put("Yard", "rtsp://"+cameratest.FreeAddress(t)+"/stream")
	p := openTab(t, origin)
	p.holds(`$$(".tile[data-frame]").length === 5 && tile("Campus").textContent.includes("person ×") && tile("Motorway").textContent.includes("car ×")`)
	p.holds(`$("#bottleneck").textContent.startsWith($("#drawing .bottleneck") ? "Bottleneck: " : "Busiest: ")`)
	for scheme, card := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(22, 26, 35)"} {
		p.scheme(scheme)
		p.do(chromedp.EmulateViewport(1440, 900))
		p.holds(`getComputedStyle($(".tile")).backgroundColor === %s && getComputedStyle($("#drawing .paper")).fill === %[1]s`, card)
		p.shoot(scheme)
		p.click(".tile .screen")
		p.shoot(scheme + "-large")
		p.do(chromedp.KeyEvent(kb.Escape), chromedp.EmulateViewport(390, 844, chromedp.EmulateScale(2)))
		p.holds(`document.documentElement.scrollWidth <= 390 && $(".tile").clientWidth > 350`)
		p.shoot(scheme + "-phone")
	}
}
