package flowunit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
)

type configured struct {
	relay
	Count int             `option:"count" min:"1" max:"9"`
	Ratio float64         `option:"ratio"`
	On    bool            `option:"on"`
	Wait  time.Duration   `option:"wait" max:"60"`
	Mode  string          `option:"mode" oneof:"fast,exact"`
	Names []string        `option:"names"`
	Files []flowunit.Path `option:"files"`
}

func TestOptions(t *testing.T) {
	for setting, want := range map[string]string{
		"count=08":    "8",
		"count=0":     "count must be at least 1, not 0",
		"count=10":    "count must be at most 9, not 10",
		"count=1.5":   `count takes a whole number, not "1.5"`,
		"ratio=1e-1":  "0.1",
		"ratio=NaN":   `ratio takes a number such as 0.5, not "NaN"`,
		"on=true":     "true",
		"on=maybe":    `on takes true or false, not "maybe"`,
		"wait=20ms":   "20ms",
		"wait=20":     `wait takes a duration such as 20ms, not "20"`,
		"wait=2m":     "wait must be at most 60, not 2m",
		"mode=exakt":  `mode cannot be "exakt"; did you mean "exact"?`,
		"names=a, b,": "[a b]",
		"files=a,b":   "[dir/a,b]",
		"cuont=1":     `unit u has no option "cuont"; did you mean "count"?`,
	} {
		instance, err := flowunit.Adopt(flowunit.Spec{Name: "u", Kind: flowunit.Map}, &configured{})
		if err != nil {
			t.Fatal(err)
		}
		name, value, _ := strings.Cut(setting, "=")
		var got any = instance.Set(name, []flowunit.Text{{Value: value, Dir: "dir"}}, false)
		if got == nil {
			got = instance.Get(instance.Options[slices.IndexFunc(instance.Options, func(o flowunit.Option) bool { return o.Name == name })])
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", setting, got, want)
		}
	}
}
