package media_test

import (
	"errors"
	"image"
	"image/color"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/media"
)

type counted struct{ released *atomic.Int32 }

func (c *counted) Release() { c.released.Add(1) }

func TestAViewIsMadeOnceAndDiesWithItsFrame(t *testing.T) {
	frame, _ := media.NewFrame(cpu.New(), 4, 4, yuv420)
	if _, err := media.View(frame, func(*media.Frame) (*counted, error) { return nil, errors.New("broken") }); err == nil {
		t.Error("a failure was lost")
	}
	var made, released atomic.Int32
	look := func(frame *media.Frame) {
		if _, err := media.View(frame, func(*media.Frame) (*counted, error) { made.Add(1); return &counted{&released}, nil }); err != nil {
			t.Error(err)
		}
	}
	expect := func(when string, wantMade, wantReleased int32) {
		t.Helper()
		if made.Load() != wantMade || released.Load() != wantReleased {
			t.Errorf("%s, %d were made and %d released", when, made.Load(), released.Load())
		}
	}
	var group sync.WaitGroup
	var pictures [8]image.Image
	for i := range pictures {
		group.Go(func() { look(frame); pictures[i], _ = frame.Image() })
	}
	clone, _, _ := frame.CopyTo(frame.Device())
	group.Wait()
	expect("after many asked", 1, 0)
	for _, picture := range pictures {
		if picture == nil || picture != pictures[0] {
			t.Fatal("the callers of Image did not get one picture")
		}
	}
	look(clone.(*media.Frame))
	clone.Release()
	expect("after a copy", 2, 1)
	frame.DropViews()
	look(frame)
	expect("after DropViews", 3, 2)
	frame.Release()
	frame.Release()
	expect("after Release", 3, 3)
	if _, err := frame.Image(); err == nil {
		t.Error("a released frame has an image")
	}
}

func TestFrameOfAndBack(t *testing.T) {
	whole := image.Rect(-3, -2, 9, 7)
	rgba, clear, grey := image.NewRGBA(whole), image.NewNRGBA(whole), image.NewGray16(whole)
	video := image.NewYCbCr(image.Rect(0, 0, 9, 7), image.YCbCrSubsampleRatio420)
	for _, samples := range [][]byte{rgba.Pix, clear.Pix, grey.Pix, video.Y, video.Cb, video.Cr} {
		for i := range samples {
			samples[i] = byte(i * 37)
		}
	}
	part := image.Rect(1, 1, 8, 6)
	for _, picture := range []image.Image{rgba, rgba.SubImage(part), clear, grey.SubImage(part), video.SubImage(part)} {
		frame, err := media.FrameOf(cpu.New(), picture)
		if err != nil {
			t.Fatal(err)
		}
		back, _ := frame.Image()
		frame.Release()
		bounds := picture.Bounds()
		for y := range bounds.Dy() {
			for x := range bounds.Dx() {
				want := color.RGBAModel.Convert(picture.At(bounds.Min.X+x, bounds.Min.Y+y)).(color.RGBA)
				if want.A = 255; back.At(x, y) != want {
					t.Fatalf("a %T has %v at (%d, %d), want %v", picture, back.At(x, y), x, y, want)
				}
			}
		}
	}
	for _, picture := range []image.Image{nil, &image.RGBA{}, image.Black} {
		if _, err := media.FrameOf(cpu.New(), picture); err == nil {
			t.Errorf("a %T with no size that a frame can have was accepted", picture)
		}
	}
}

func TestFrameOfKeepsAJPEGsPlanes(t *testing.T) {
	for ratio := image.YCbCrSubsampleRatio444; ratio <= image.YCbCrSubsampleRatio420; ratio++ {
		whole := image.NewYCbCr(image.Rect(0, 0, 11, 9), ratio)
		for _, samples := range [][]byte{whole.Y, whole.Cb, whole.Cr} {
			for i := range samples {
				samples[i] = byte(i*37 + len(samples))
			}
		}
		part := whole.SubImage(image.Rect(2, 4, 11, 9)).(*image.YCbCr)
		frame, err := media.FrameOf(cpu.New(), part)
		if err != nil {
			t.Fatal(err)
		}
		for y := range frame.Height {
			for x := range frame.Width {
				column, row := x>>frame.Format.ShiftX, y>>frame.Format.ShiftY
				got := color.YCbCr{Y: frame.Row(0, y)[x], Cb: frame.Row(1, row)[column], Cr: frame.Row(2, row)[column]}
				if want := part.YCbCrAt(x+2, y+4); got != want {
					t.Fatalf("%v has %v at (%d, %d), want %v", ratio, got, x, y, want)
				}
			}
		}
		frame.Release()
	}
}
