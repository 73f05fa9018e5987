package deliver

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// longestName is where a name in a topic is cut, and longestTopic what a topic may come to.
	longestName, longestTopic = 256, 2048
)

// naming is how a broker spells its topics.
type naming struct {
	option, separator string
	// reserved are the characters that neither a name nor the rest of a topic may have.
	reserved string
}

// topic makes each event's topic or subject.
type topic struct {
	naming
	pattern string
}

// newTopic takes the pattern from the option or the URL's path, and does not quote it.
func newTopic(n naming, option string, u *url.URL) (topic, error) {
	path := strings.TrimPrefix(u.Path, "/")
	t := topic{n, cmp.Or(option, path, strings.Join([]string{"frameloom", "{source}", "{rule}"}, n.separator))}
	long := strings.Repeat("x", longestName)
	sample := t.of(&event{Source: long, Rule: long, Kind: long})
	switch {
	case u.RawQuery != "" || u.Fragment != "":
		return t, errors.New("url cannot have a ? or a #; percent-encode a password in it, or give that as the option password")
	case option != "" && path != "":
		return t, fmt.Errorf("there is a %s both in url and in %[1]s", n.option)
	case strings.ContainsAny(sample, "{}"):
		return t, fmt.Errorf("%s can have {source}, {rule} and {kind} in braces, and nothing else", n.option)
	case strings.ContainsFunc(sample, n.forbids) || strings.HasPrefix(sample, "$"):
		return t, fmt.Errorf("%s cannot start with $, or have a control character or any of %q", n.option, n.reserved)
	case n.separator == "." && strings.Contains("."+sample+".", ".."):
		return t, fmt.Errorf("%s cannot have an empty part between its dots", n.option)
	case len(sample) > longestTopic:
		return t, fmt.Errorf("%s can have at most %d bytes, counting %d for each name", n.option, longestTopic, longestName)
	}
	return t, nil
}

func (n naming) forbids(r rune) bool {
	return r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(n.reserved, r)
}

func (t topic) of(e *event) string {
	return strings.NewReplacer("{source}", t.level(e.Source), "{rule}", t.level(e.Rule), "{kind}", t.level(e.Kind)).Replace(t.pattern)
}

// level percent-encodes whatever would make a name more than the text of one level.
func (t topic) level(name string) string {
	var level []byte
	for _, r := range name {
		part := string(r)
		if t.forbids(r) || strings.ContainsRune("%$"+t.separator, r) {
			part = strings.ReplaceAll(fmt.Sprintf(" % X", part), " ", "%")
		}
		if len(level)+len(part) > longestName {
			break
		}
		level = append(level, part...)
	}
	return cmp.Or(string(level), "_")
}
