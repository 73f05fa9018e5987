package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
)

// strokes has a pen's path for each digit, as x and y on a grid of 28 by 28.
var strokes = [10][]int{
	{14, 5, 9, 9, 8, 16, 10, 22, 15, 23, 19, 18, 20, 10, 17, 5, 14, 5},
	{15, 4, 13, 23},
	{8, 9, 12, 5, 17, 6, 18, 11, 8, 22, 22, 21},
	{9, 6, 16, 5, 19, 9, 13, 13, 19, 16, 18, 21, 13, 23, 8, 21},
	{10, 5, 7, 15, 18, 14, 18, 5, 17, 24},
	{21, 6, 11, 6, 9, 13, 16, 13, 19, 17, 16, 22, 8, 22},
	{17, 3, 11, 9, 9, 17, 12, 22, 17, 21, 19, 16, 15, 13, 10, 17},
	{7, 8, 20, 7, 12, 25},
	{14, 5, 9, 8, 18, 18, 17, 22, 12, 23, 9, 19, 19, 9, 18, 6, 14, 5},
	{18, 8, 13, 6, 9, 10, 10, 14, 15, 14, 18, 8, 16, 25},
}

func drawDigit(t *testing.T, digit int) []byte {
	const scale, pen, steps = 4, 5, 50
	picture, path := image.NewGray(image.Rect(0, 0, 28*scale, 28*scale)), strokes[digit]
	for ; len(path) >= 4; path = path[2:] {
		from, to := image.Pt(path[0], path[1]).Mul(scale), image.Pt(path[2], path[3]).Mul(scale)
		for i := range steps {
			at := from.Add(to.Sub(from).Mul(i).Div(steps))
			draw.Draw(picture, image.Rectangle{at, at}.Inset(-pen), image.NewUniform(color.White), image.Point{}, draw.Src)
		}
	}
	var file bytes.Buffer
	must(t, png.Encode(&file, picture))
	return file.Bytes()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func post(url string, body []byte) string {
	response, err := http.Post(url, "image/png", bytes.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func TestPostedDigitsAreRead(t *testing.T) {
	g, err := graphs.Load("graph.yaml")
	must(t, err)
	plan, err := g.Check(graphs.Set{"model": graphs.ValueOf(fixture.Data(t, "models/mnist.onnx")), "listen": graphs.ValueOf(":0")})
	must(t, err)
	var log fixture.Log
	engine := frameloom.NewEngine(frameloom.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	defer engine.Close()
	_, err = engine.Start(t.Context(), plan, nil)
	must(t, err)
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(log.String())

	var clients sync.WaitGroup
	for i := range 30 {
		picture, want := drawDigit(t, i%10), fmt.Sprintf("200 {\"digit\":%d}\n", i%10)
		clients.Go(func() {
			if got := post(url, picture); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	if got := post(url, []byte("seven")); !strings.HasPrefix(got, "422") || !strings.Contains(got, "not a JPEG, PNG") {
		t.Errorf("for text, got %q", got)
	}
	clients.Wait()
}
