package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/frameloom/frameloom/internal/fixture"
)

// tab is the page in headless Chromium. Its test fails if it logs an error or calls another origin.
type tab struct {
	*testing.T
	ctx context.Context

	mu       sync.Mutex
	requests []string
	logged   []string
	// expected are texts of errors that the test brings about, since the browser logs every failed request.
	expected []string
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	fixture.Missing(t, "Chromium")
	return ""
}

func openTab(t *testing.T, origin string, expected ...string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	p := &tab{T: t, ctx: ctx, expected: expected}
	t.Cleanup(func() {
		stopTab()
		stopBrowser()
		stop()
		p.check(origin)
	})
	must(t, chromedp.Listen(ctx, p.note))
	p.do(chromedp.EmulateViewport(1440, 900), chromedp.Navigate(origin))
	return p
}

func (p *tab) note(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			p.logged = append(p.logged, e.Entry.Text+" "+e.Entry.URL)
		}
	case *runtime.EventExceptionThrown:
		p.logged = append(p.logged, fmt.Sprintf("%+v", e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		p.logged = append(p.logged, fmt.Sprint("console.", e.Type))
	}
}

func (p *tab) check(origin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, url := range p.requests {
		if !strings.HasPrefix(strings.TrimPrefix(url, "blob:"), origin+"/") && !strings.HasPrefix(url, "data:") { // the last are the player's own icons
			p.Errorf("the page asked for %s", url)
		}
	}
	for _, text := range p.logged {
		if !slices.ContainsFunc(p.expected, func(part string) bool { return strings.Contains(text, part) }) {
			p.Errorf("the console has: %s", text)
		}
	}
}

// asked returns the requests so far that have a text in their URL.
func (p *tab) asked(part string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(url string) bool { return !strings.Contains(url, part) })
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	must(p.T, chromedp.Do(p.ctx, steps...))
}

func (p *tab) click(selector string) { p.Helper(); p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p *tab) fill(selector, text string) {
	p.Helper()
	p.holds(`$(%s).value = "", true`, selector)
	p.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// holds waits until a JavaScript expression is true. Its arguments are quoted, and it has $, $$ and tile(name).
func (p *tab) holds(format string, args ...any) {
	p.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	expression := fmt.Sprintf(format, args...)
	script := `{ const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
		const tile = (name) => $$(".tile").find((t) => t.querySelector(".name").textContent === name);
		Boolean((` + expression + `)) }`
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		ok, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](script))
		if ok {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.Fatalf("it never came true that %s (%v); the page says:\n%s", expression, err, text)
		}
	}
}

func (p *tab) scheme(name string) {
	p.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	must(p.T, err)
}

// shoot saves a screenshot in the folder FRAMELOOM_SCREENSHOTS, if that is set.
func (p *tab) shoot(name string) {
	p.Helper()
	if dir := os.Getenv("FRAMELOOM_SCREENSHOTS"); dir != "" {
		time.Sleep(time.Second)
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.T, err)
		fixture.Write(p, filepath.Join(dir, name+".png"), picture)
	}
}
