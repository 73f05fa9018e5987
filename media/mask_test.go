package media_test

import (
	"slices"
	"testing"

	"github.com/frameloom/frameloom/media"
)

func TestAMaskMovesWithItsBoxAndJoinsOthers(t *testing.T) {
	left := media.Object{Box: media.Box{Left: 10, Width: 2, Height: 1}}
	left.Mask = media.NewMask(left.Box, func(x, _ float32) bool { return x < 11 })
	right := left.Clone()
	right.Box.Left, right.Box.Width = 13, 4
	joined := media.MaskOver(media.Box{Left: 9, Width: 7, Height: 1}, left, media.Object{}, right)
	if want := []bool{false, true, false, false, true, true, false}; !slices.Equal(joined.Cells, want) {
		t.Errorf("got %v, want %v", joined.Cells, want)
	}
	if right.Mask.Cells[0] = false; !left.Covers(10.5, 0.5) {
		t.Error("a clone shares its mask")
	}
	if media.MaskOver(left.Box, media.Object{Box: left.Box}) != nil {
		t.Error("a mask is made of none")
	}
	if large := media.MaskOver(media.Box{Width: 4000, Height: 0.1}, left); large.Width != 160 || large.Height != 1 {
		t.Errorf("a large box has %dx%d cells", large.Width, large.Height)
	}
}
