package cv_test

import (
	"fmt"
	"image"
	"slices"
	"sync"
	"testing"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

var yuv420 = media.Format{Depth: 8, ShiftX: 1, ShiftY: 1}

// views returns both views of a frame. Image is tested here too, as package media's tests run without FFmpeg.
func views(t *testing.T, frame *media.Frame) map[string]videotest.Picture {
	picture, err := frame.Image()
	mat, matErr := cv.Mat(frame)
	if err != nil || matErr != nil || !mat.IsContinuous() {
		t.Errorf("%+v: %v, %v", frame.Format, err, matErr)
		return nil
	}
	rgb := mat.ToBytes()
	for pixel := range slices.Chunk(rgb, 3) {
		slices.Reverse(pixel)
	}
	return map[string]videotest.Picture{"Image": videotest.PictureOf(picture), "Mat": {Size: image.Pt(mat.Cols(), mat.Rows()), RGB: rgb}}
}

func viewsOfFile(t *testing.T, path string) (all map[string]videotest.Picture) {
	videotest.Each(t, videotest.Decoding(0, path), "decode", func(frame *media.Frame) { all = views(t, frame) }).Clean(t)
	if all == nil {
		t.Fatal("no views")
	}
	return all
}

func TestViewsHaveFFmpegsColours(t *testing.T) {
	for kind, path := range videotest.Kinds(t) {
		want := videotest.Shown(t, path, 0)
		for view, got := range viewsOfFile(t, path) {
			// The middle of each bar, and the edges: between bars, FFmpeg's own ways of spreading chroma differ.
			for _, y := range []int{0, want.Size.Y / 3, want.Size.Y * 17 / 24, want.Size.Y - 1} {
				for _, at := range []int{0, 7, 22, 33, 50, 64, 77, 93, 100} {
					if x := (want.Size.X - 1) * at / 100; videotest.Distance(got.At(x, y), want.At(x, y)) > 3 {
						t.Errorf("%s of %s has %v at (%d, %d), want %v", view, kind, got.At(x, y), x, y, want.At(x, y))
					}
				}
			}
		}
	}
}

func TestViewsAreUpright(t *testing.T) {
	for name, path := range videotest.Turned(t) {
		want := videotest.Shown(t, path, 0)
		for view, got := range viewsOfFile(t, path) {
			t.Run(name+" "+view, func(t *testing.T) { got.Like(t, want, 2) })
		}
	}
}

func TestViewsOfAnyFormatAndSize(t *testing.T) {
	host := cpu.New()
	for _, format := range []media.Format{
		{Depth: 8, Matrix: media.BT2020}, {Depth: 11, ShiftX: 2, ShiftY: 1}, {Depth: 8, Matrix: media.RGB}, {Depth: 12, Matrix: media.RGB, FullRange: true},
	} {
		for _, size := range []image.Point{{1, 1}, {2, 2}, {1, 40}, {33, 3}} {
			frame := videotest.Noise(t, host, size.X, size.Y, format)
			frame.Orientation.Transpose = size.X > 2
			for view, got := range views(t, frame) {
				t.Run(fmt.Sprint(view, format, size), func(t *testing.T) { got.Like(t, videotest.Seen(t, frame), 1) })
			}
			frame.Release()
		}
	}
	for width := 1; width < 70; width++ {
		frame := videotest.Noise(t, host, width, 2, yuv420)
		for i := 1; i < 3; i++ {
			copy(frame.Planes[i].Bytes, slices.Repeat([]byte{100}, 64))
		}
		views(t, frame)["Mat"].Like(t, videotest.Seen(t, frame), 3)
		frame.Release()
	}
	if host.InUse() != 0 {
		t.Errorf("%d bytes are in use", host.InUse())
	}
}

func TestClosingAMatHarmsNobody(t *testing.T) {
	frame := videotest.Noise(t, cpu.New(), 64, 48, yuv420)
	first, _ := cv.Mat(frame)
	want, held := first.ToBytes(), frame.Device().InUse()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			mat, err := cv.Mat(frame)
			if err != nil || !slices.Equal(mat.ToBytes(), want) {
				t.Errorf("another consumer's Mat differs: %v", err)
			}
			mat.Close()
		})
	}
	group.Wait()
	if !slices.Equal(first.ToBytes(), want) || frame.Device().InUse() != held {
		t.Error("the Mat was changed, or made again")
	}
	frame.Release()
	if !first.Empty() {
		t.Error("the Mat outlived its frame")
	}
	first.Close()
	if _, err := cv.Mat(frame); err == nil {
		t.Error("a released frame has a Mat")
	}
}

func TestFrameOfAMat(t *testing.T) {
	for kind, want := range map[gocv.MatType][3]byte{gocv.MatTypeCV8UC1: {10, 10, 10}, gocv.MatTypeCV8UC3: {30, 20, 10}, gocv.MatTypeCV8UC4: {30, 20, 10}} {
		whole := gocv.NewMatWithSizeFromScalar(gocv.Scalar{}, 20, 30, kind)
		part := whole.Region(image.Rect(3, 5, 14, 12))
		part.SetTo(gocv.NewScalar(10, 20, 30, 40))
		frame, err := cv.FrameOf(cpu.New(), part)
		if err != nil {
			t.Fatal(err)
		}
		videotest.Seen(t, frame).Like(t, videotest.Picture{Size: image.Pt(11, 7), RGB: slices.Repeat(want[:], 77)}, 0)
		_, _ = whole.Close(), part.Close()
	}
	for _, mat := range []gocv.Mat{{}, gocv.NewMat(), gocv.NewMatWithSize(2, 2, gocv.MatTypeCV32FC3)} {
		if _, err := cv.FrameOf(cpu.New(), mat); err == nil {
			t.Error("a Mat that is no picture was accepted")
		}
		mat.Close()
	}
}

func BenchmarkViews(b *testing.B) {
	host := cpu.New()
	frame := videotest.Noise(b, host, 1920, 1080, yuv420)
	run := func(name string, work func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := work(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	released := func(frame *media.Frame, err error) error {
		if err == nil {
			frame.Release()
		}
		return err
	}
	for _, turned := range []string{" turned", ""} {
		frame.Orientation = media.Orientation{FlipY: turned != "", Transpose: turned != ""}
		run("Image"+turned, func() error { frame.DropViews(); _, err := frame.Image(); return err })
		run("Mat"+turned, func() error { frame.DropViews(); _, err := cv.Mat(frame); return err })
	}
	for name, format := range map[string]media.Format{"10-bit": {Depth: 10, ShiftX: 1, ShiftY: 1}, "444": {Depth: 8}, "RGB": {Depth: 8, Matrix: media.RGB, FullRange: true}} {
		other := videotest.Noise(b, host, 1920, 1080, format)
		run("Mat "+name, func() error { other.DropViews(); _, err := cv.Mat(other); return err })
	}
	picture, _ := frame.Image()
	mat, _ := cv.Mat(frame)
	run("FrameOf Image", func() error { return released(media.FrameOf(host, picture)) })
	run("FrameOf Mat", func() error { return released(cv.FrameOf(host, mat)) })
}
