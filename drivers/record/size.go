package record

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// size is an amount of bytes as people write it.
type size string

var sizeForm = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([KMGT])(I?)B?\s*$`)

// bytes returns 0 for a size that is not given.
func (s size) bytes(option string) (int64, error) {
	if s == "" {
		return 0, nil
	}
	parts := sizeForm.FindStringSubmatch(strings.ToUpper(string(s)))
	if parts == nil {
		return 0, fmt.Errorf("%s takes a size such as 500MB, 1.5GB or 2TiB, not %q", option, s)
	}
	n, _ := strconv.ParseFloat(parts[1], 64) // one that is too long is infinite
	step := 1000.0
	if parts[3] != "" {
		step = 1024
	}
	if n *= math.Pow(step, float64(1+strings.Index("KMGT", parts[2]))); n < 1e3 || n > 1e18 {
		return 0, fmt.Errorf("%s must be from 1kB to 1000000TB, not %s", option, s)
	}
	return int64(n), nil
}
