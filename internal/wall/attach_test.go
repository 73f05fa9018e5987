package wall

import (
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

type passer struct {
	In  flowunit.In[*media.Frame]
	Out flowunit.Out[*media.Frame]
}

func (u *passer) Process(item flowunit.Item) error {
	u.Out.Put(item, u.In.Get(item))
	return nil
}

func TestNoPictureIsFromBeforeABlur(t *testing.T) {
	for name, edges := range map[string]string{"one blur": "camera -> hide -> pass -> out", "the second of two": "camera -> pass -> hide -> out"} {
		t.Run(name, func(t *testing.T) {
			r := newRigOf(t, func(g *graphs.Graph) {
				g.AddValue("find", flowunit.Spec{Name: "finder"}, &finder{})
				g.AddValue("pass", flowunit.Spec{Name: "passer", Hides: name != "one blur"}, &passer{})
				g.Add("hide", "blur")
				g.Connect(edges)
				g.Connect("camera -> find -> hide")
			}, "a")
			pictures, _ := r.poll(t, "source=a&large=a", "")
			s := pictures[0]
			// Blurring smears the square's white over the black above it.
			square := squareIn(s.Frame)
			if red, _, _, _ := s.picture.At(int(square.Left)+50, int(square.Top)-5).RGBA(); red < 0x4000 || len(s.Objects) != 1 {
				t.Errorf("above the square is %#x, and there are %d boxes", red, len(s.Objects))
			}
		})
	}
}
