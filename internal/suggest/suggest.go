// Package suggest words the help that follows a name which is not known.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const longestList = 12

// Hint returns the end of an error message: the nearest known name if one is
// close, else the known names.
func Hint(name string, known []string) string {
	known = slices.Sorted(slices.Values(known))
	best, distance := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		if max(len(name), len(candidate))-min(len(name), len(candidate)) >= distance || len(name) > 100 {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < distance && d < len(name) {
			best, distance = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0:
		return "; there are none"
	case len(known) > longestList:
		return fmt.Sprintf("; choose from %s and %d more", strings.Join(known[:longestList], ", "), len(known)-longestList)
	}
	return "; choose from " + strings.Join(known, ", ")
}
