package rules

import (
	"fmt"
	"regexp"
	"strings"
)

// otherEquals matches the equals signs that follow no rule's name: those of comparisons and of settings.
var otherEquals = regexp.MustCompile(`[=!<>]=|[\s,](?:classes|dwell|hold|cooldown)\s*=`)

// Named returns rules as one text, one a line. One with no name is called after its kind and its place, as in line2.
func Named(kind string, texts []string) string {
	rules := split(strings.Join(texts, "\n"))
	for i, rule := range rules {
		name, _, cut := strings.Cut(otherEquals.ReplaceAllString(unquoted(rule), " "), "=")
		if !cut || strings.ContainsAny(name, ",(") { // points or a call, and then a misspelt setting
			rules[i] = fmt.Sprintf("%s%d = %s", kind, i+1, rule)
		}
	}
	return strings.Join(rules, "\n")
}
