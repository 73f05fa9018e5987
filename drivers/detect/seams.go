package detect

import (
	"cmp"
	"image"
	"slices"

	"github.com/frameloom/frameloom/media"
)

const (
	// nearSeam is the share of a tile's side within which a box counts as cut: models stop a little short of an edge.
	nearSeam = 0.01
	// sameObject is the IoU at which two views' boxes are of one object, taking only what both views show.
	sameObject = 0.5
	// mostlyInside is the share of a piece that lies in the object that it is part of.
	mostlyInside = 0.8
)

// sighting is an object as one view shows it, in the frame's pixels.
type sighting struct {
	media.Object
	view      int
	weak, cut bool
}

// cuts reports whether a box reaches an edge of its view that is not the frame's.
func (t tiling) cuts(view int, b media.Box) bool {
	area, in := t[view], toBox(t[view])
	x, y := nearSeam*in.Width, nearSeam*in.Height
	return area.Min.X > 0 && b.Left < in.Left+x || area.Max.X < t[0].Max.X && b.Left+b.Width > in.Left+in.Width-x ||
		area.Min.Y > 0 && b.Top < in.Top+y || area.Max.Y < t[0].Max.Y && b.Top+b.Height > in.Top+in.Height-y
}

// merge makes one object of each group of sightings. Both lists are by falling score.
func (t tiling) merge(all []sighting) (list, weak []media.Object) {
	byScore := func(a, b sighting) int { return cmp.Compare(b.Score, a.Score) }
	slices.SortStableFunc(all, byScore)
	var merged []sighting
	for _, group := range t.group(all[:min(len(all), mostCandidates)]) {
		if len(group) > 0 {
			slices.SortStableFunc(group, byScore)
			merged = append(merged, unite(group))
		}
	}
	slices.SortStableFunc(merged, byScore)
	for _, s := range merged {
		// A tile may take a head for a person. Something small before something large is seen whole in some view.
		partOf := func(other sighting) bool {
			return other.Class == s.Class && (s.weak || !other.weak) && size(other.Box) > size(s.Box) && shared(s.Box, other.Box) > mostlyInside*size(s.Box)
		}
		switch {
		case s.cut && slices.ContainsFunc(merged, partOf):
		case s.weak:
			weak = append(weak, s.Object)
		default:
			list = append(list, s.Object)
		}
	}
	return list, weak
}

// group joins sightings of one object, the likeliest pairs first. What one view tells apart stays apart. Some groups are left empty.
func (t tiling) group(all []sighting) [][]sighting {
	type pair struct {
		a, b, weak int
		match      float32
	}
	var pairs []pair
	groups, home := make([][]sighting, len(all)), make([]int, len(all))
	slices.SortStableFunc(all, func(a, b sighting) int { return cmp.Compare(a.Box.Left, b.Box.Left) })
	for i := range all {
		a := &all[i]
		groups[i], home[i] = all[i:i+1:i+1], i
		for j := i + 1; j < len(all) && all[j].Box.Left < a.Box.Left+a.Box.Width; j++ {
			if b := &all[j]; a.view != b.view && a.Class == b.Class {
				both := t[a.view].Intersect(t[b.view])
				if match := within(a.Box, both).IoU(within(b.Box, both)); match >= sameObject {
					pairs = append(pairs, pair{i, j, count(a.weak) + count(b.weak), match})
				}
			}
		}
	}
	slices.SortStableFunc(pairs, func(p, q pair) int { return cmp.Or(p.weak-q.weak, cmp.Compare(q.match, p.match)) })
	find := func(i int) int {
		for home[i] != i {
			i = home[i]
		}
		return i
	}
	for _, p := range pairs {
		if a, b := find(p.a), find(p.b); a != b && !apart(groups[a], groups[b]) {
			groups[a], groups[b], home[b] = append(groups[a], groups[b]...), nil, a
		}
	}
	return groups
}

// apart reports whether two groups must be different objects.
func apart(these, those []sighting) bool {
	for _, a := range these {
		for _, b := range those {
			if a.view == b.view || !a.cut && !b.cut && a.Box.IoU(b.Box) < sameObject/2 {
				return true
			}
		}
	}
	return false
}

// unite makes an object of sightings that are sorted by falling score. It has the best score,
// and the best box that no seam cuts, or else the box around the pieces.
func unite(group []sighting) sighting {
	best := group[0]
	if i := slices.IndexFunc(group, func(s sighting) bool { return !s.cut }); i >= 0 {
		whole := group[i]
		if whole.Score, whole.weak = best.Score, best.weak; whole.Mask == nil {
			whole.Mask = maskOver(whole.Box, group)
		}
		return whole
	}
	for _, piece := range group[1:] {
		best.Box = around(best.Box, piece.Box)
	}
	if len(group) > 1 {
		best.Mask = maskOver(best.Box, group)
	}
	return best
}

func maskOver(box media.Box, group []sighting) *media.Mask {
	var masked []media.Object
	for _, s := range group {
		if s.Mask != nil {
			masked = append(masked, s.Object)
		}
	}
	return media.MaskOver(box, masked...)
}

func around(a, b media.Box) media.Box {
	left, top := min(a.Left, b.Left), min(a.Top, b.Top)
	return media.Box{Left: left, Top: top, Width: max(a.Left+a.Width, b.Left+b.Width) - left, Height: max(a.Top+a.Height, b.Top+b.Height) - top}
}

// within returns what an area shows of a box, in the area's own pixels.
func within(b media.Box, area image.Rectangle) media.Box {
	b.Left, b.Top = b.Left-float32(area.Min.X), b.Top-float32(area.Min.Y)
	return b.Clip(area.Dx(), area.Dy())
}

// shared is the size of what two boxes have in common.
func shared(a, b media.Box) float32 {
	iou := a.IoU(b)
	return (size(a) + size(b)) * iou / (1 + iou)
}

func size(b media.Box) float32 { return b.Width * b.Height }

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
