package detect

import (
	"slices"

	"github.com/frameloom/frameloom/media"
)

// The rule by which a shortcut is judged.
const (
	sureScore  = 0.5 // boxes above this count,
	foundScore = 0.3 // and are found by a box of their class with at least this score
	foundIoU   = 0.8 // that overlaps them this much.

	leastBoxes = 200
	passShare  = 0.98
	// Consecutive frames repeat their misses, so a share between hopeless and
	// passShare goes on being compared, up to mostBoxes.
	hopeless  = 0.9
	mostBoxes = 1000
)

// Verdict is what has come of comparing a shortcut with the exact path.
type Verdict string

// The verdicts. Only a shortcut that has Passed is used.
const (
	Undecided Verdict = "no verdict yet"
	Passed    Verdict = "passed"
	Failed    Verdict = "failed"
	Slower    Verdict = "not faster"
	Unusable  Verdict = "cannot run"
)

// Agreement counts how a shortcut's boxes compare with the exact path's.
type Agreement struct {
	// Boxes are the exact path's above 0.5, and Found those that the shortcut finds.
	Boxes int `json:"boxes"`
	Found int `json:"found"`
	// Invented are the shortcut's above 0.5 that the exact path does not have.
	Invented int `json:"invented"`
}

func (a *Agreement) add(exact, fast []media.Object) {
	boxes, found := countFound(exact, fast)
	own, confirmed := countFound(fast, exact)
	a.Boxes, a.Found, a.Invented = a.Boxes+boxes, a.Found+found, a.Invented+own-confirmed
}

// countFound counts the sure objects of want, and those that got has, each used once.
func countFound(want, got []media.Object) (sure, found int) {
	got = slices.Clone(got)
	for _, w := range want {
		if w.Score <= sureScore {
			continue
		}
		sure++
		if i := slices.IndexFunc(got, func(g media.Object) bool { return g.Class == w.Class && g.Box.IoU(w.Box) >= foundIoU }); i >= 0 {
			found++
			got = slices.Delete(got, i, i+1)
		}
	}
	return sure, found
}

// verdict applies the rule. If final, no more boxes will come.
func (a *Agreement) verdict(final bool) Verdict {
	if a.Boxes < leastBoxes {
		return Undecided
	}
	share := float64(min(a.Found, a.Boxes-a.Invented)) / float64(a.Boxes)
	switch {
	case share >= passShare:
		return Passed
	case final || share < hopeless || a.Boxes >= mostBoxes:
		return Failed
	}
	return Undecided
}
