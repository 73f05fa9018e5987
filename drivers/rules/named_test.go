package rules_test

import (
	"testing"

	"github.com/frameloom/frameloom/drivers/rules"
)

func TestNamed(t *testing.T) {
	for text, want := range map[string]string{
		" ; ":                                 "",
		"0,0 1,1 classes=a,b; door=0,1 1,0":   "r1 = 0,0 1,1 classes=a,b\ndoor=0,1 1,0",
		"# why\r\ndwell = 0,0 1,1\r\n0,1 1,0": "dwell = 0,0 1,1\nr2 = 0,1 1,0",
		`source == "a=b;c" hold=2s`:           `r1 = source == "a=b;c" hold=2s`,
		"late = pts >= 3":                     "late = pts >= 3",
		"0,0 1,1 clases=a":                    "r1 = 0,0 1,1 clases=a",
	} {
		if got := rules.Named("r", []string{text}); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
