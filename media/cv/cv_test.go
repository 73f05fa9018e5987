package cv_test

import (
	"testing"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

func TestPlaneSharesTheFramesMemory(t *testing.T) {
	for _, depth := range []int{8, 10} {
		frame, err := media.NewFrame(cpu.New(), 37, 21, media.Format{Depth: depth, ShiftX: 1, ShiftY: 1})
		if err != nil {
			t.Fatal(err)
		}
		for i := range frame.Planes {
			mat, err := cv.Plane(frame, i)
			if err != nil {
				t.Fatal(err)
			}
			width, height := frame.PlaneSize(i)
			if mat.Cols() != width || mat.Rows() != height || mat.ElemSize() != frame.Format.SampleSize() {
				t.Errorf("plane %d at %d bits is %dx%d of %d bytes", i, depth, mat.Cols(), mat.Rows(), mat.ElemSize())
			}
			clear(frame.Planes[i].Bytes)
			frame.Row(i, height-1)[(width-1)*mat.ElemSize()] = 77
			if _, most, _, at := gocv.MinMaxLoc(mat); most != 77 || at.X != width-1 || at.Y != height-1 {
				t.Errorf("plane %d at %d bits has %v at %v, want 77 in the last corner", i, depth, most, at)
			}
			mat.Close()
		}
		frame.Release()
	}
}
