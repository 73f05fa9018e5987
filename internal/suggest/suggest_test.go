package suggest_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/suggest"
)

func TestHint(t *testing.T) {
	for _, test := range []struct{ name, known, want string }{
		{"decoed", "detect decode", `; did you mean "decode"?`},
		{"CPU", "cpu cuda", `; did you mean "cpu"?`},
		{"x", "b a", "; choose from a, b"},
		{"x", "", "; there are none"},
		{"zebra", "a b c d e f g h i j k l m n", "; choose from a, b, c, d, e, f, g, h, i, j, k, l and 2 more"},
	} {
		if got := suggest.Hint(test.name, strings.Fields(test.known)); got != test.want {
			t.Errorf("%q: got %q, want %q", test.name, got, test.want)
		}
	}
}
