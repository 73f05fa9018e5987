package camera

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

func TestOddStampsNeitherStallNorRushThePacer(t *testing.T) {
	const frame = 40 * time.Millisecond
	for name, stampOf := range map[string]func(i time.Duration) time.Duration{
		"steady":     func(i time.Duration) time.Duration { return i * frame },
		"repeated":   func(time.Duration) time.Duration { return time.Hour },
		"missing":    func(time.Duration) time.Duration { return ffmpeg.NoTime },
		"back twice": func(i time.Duration) time.Duration { return i % 40 * frame },
		"ahead":      func(i time.Duration) time.Duration { return i*frame + i/50*time.Hour },
		"wrapped": func(i time.Duration) time.Duration {
			return time.Duration(uint32(1<<32-50*3600+i*3600)) * time.Second / 90000
		},
		"reordered": func(i time.Duration) time.Duration { return (i + []time.Duration{0, 2, -1, -1}[i%4]) * frame },
	} {
		p, began := filePacer(), time.Now()
		now := began
		for i := range time.Duration(101) {
			now = now.Add(p.wait(now, stampOf(i), frame))
		}
		if took := now.Sub(began); (took - 4*time.Second).Abs() > frame {
			t.Errorf("%s: 4 s of video take %v", name, took)
		}
	}
}

func TestAnOpenThatHangsIsLeftBehind(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	began := time.Now()
	_, err := unlessStuck(ctx, func() (*ffmpeg.Live, error) { <-t.Context().Done(); return nil, ffmpeg.ErrNoHost })
	if took := time.Since(began); !errors.Is(err, context.Canceled) || took > time.Second {
		t.Errorf("it gives %v after %v", err, took)
	}
}

func TestV4L2LoadsAndAsksTheDevice(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "video0")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, options, _ := parseDevice("v4l2:/dev/video0?size=1280x720&rate=30&format=mjpeg")
	if _, err := ffmpeg.OpenDevice(t.Context(), path, options...); !errors.Is(err, syscall.ENOTTY) {
		t.Errorf("a plain file gives %v", err)
	}
}
