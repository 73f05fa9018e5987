package yamltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/yamltext"
)

func TestDecode(t *testing.T) {
	many := func(line string) string {
		var text strings.Builder
		for i := range yamltext.MaxEmpty + 2 {
			text.WriteString(strings.ReplaceAll(line, "#", fmt.Sprint(i)))
		}
		return text.String()
	}
	var stairs string
	for depth := range yamltext.MaxNesting + 1 {
		stairs += strings.Repeat(" ", depth) + "a:\n"
	}
	for name, test := range map[string]struct{ text, want string }{
		"values":                {many("k#: v\n"), ""},
		"values on later lines": {many("k#:\n  v\n"), ""},
		"lists under keys":      {many("k#:\n- a: b\n  c: d\n"), ""},
		"anchored mappings":     {many("k#: &a#\n  a: {}\n"), ""},
		"braces":                {"{" + many("k#: {a: [], b: c,}, ") + "}", ""},
		"syntax":                {"a: 1\nb: [", "line 2: "},
		"deep blocks":           {stairs, "line 17: nested deeper"},
		"empty keys":            {many("k#:\n"), "left empty"},
		"empty anchors":         {many("k#: &a#\n"), "left empty"},
		"empty entries":         {many("-\n"), "left empty"},
		"empty in braces":       {"{" + many("k#: , ") + "}", "left empty"},
		"bare keys":             {"{" + many("k#, ") + "}", "left empty"},
		"long key":              {strings.Repeat("k", yamltext.MaxKeyLength+1) + ": v", "key is longer"},
		"long explicit key":     {"? " + strings.Repeat("k", yamltext.MaxKeyLength+1), "key is longer"},
	} {
		t.Run(name, func(t *testing.T) {
			err := yamltext.Decode([]byte(test.text), new(any))
			if (err == nil) != (test.want == "") || err != nil && (!strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n")) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
