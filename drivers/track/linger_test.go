package track

import (
	"slices"
	"testing"

	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
)

func TestAnObjectLingersUntilItsTimeIsUpOrItIsBack(t *testing.T) {
	here, there, none := &media.Objects{List: stroll(0)}, &media.Objects{List: stroll(5)}, &media.Objects{}
	for hold, want := range map[string][]int{"1h": {1, 1, 1, 2, 2}, "0s": {1, 0, 1, 1, 0}} {
		got := unittest.Named(t, "linger").With("hold", hold).Run(unittest.In("objects", here, none, here, there, none))
		var counts []int
		for _, objects := range unittest.Out[*media.Objects](got, "objects").Values {
			counts = append(counts, len(objects.List))
		}
		if !slices.Equal(counts, want) {
			t.Errorf("with %s there are %v, want %v", hold, counts, want)
		}
	}
}
