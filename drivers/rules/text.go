package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/frameloom/frameloom/internal/suggest"
)

// Limits on one option.
const (
	maxText    = 64 << 10 // bytes
	maxRules   = 64
	maxName    = 64 // characters
	maxCorners = 100
	maxClasses = 100
)

var (
	named  = regexp.MustCompile(`(?s)^([^=]*)=([^=].*|)$`)
	isName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM\x{200c}\x{200d}_ -]*$`)
	// A setting may be followed by anything but a second equals sign, which would make a comparison of it.
	setting = regexp.MustCompile(`[\s,]([\pL\pN_]+)\s*=(?:[^=]|$)`)
	quoted  = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'` + "|`[^`\n]*`")
	comment = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
)

// written is a rule as NAME = BODY KEY=VALUE...
type written struct {
	name, body string
	settings   map[string]string
}

// parse reads each rule of an option. kind and form word its errors.
func parse[T any](option []string, kind, form string, keys []string, read func(written) (T, error)) (rules []T, _ error) {
	text := strings.Join(option, "\n")
	if len(text) > maxText {
		return nil, fmt.Errorf("the %ss may have %d bytes, but have %d", kind, maxText, len(text))
	}
	var names []string
	for _, one := range split(text) {
		found := named.FindStringSubmatch(one)
		if found == nil {
			return nil, fmt.Errorf("the %s %.60q must have the form %s", kind, one, form)
		}
		w := written{name: strings.TrimSpace(found[1])}
		switch {
		case !isName.MatchString(w.name) || utf8.RuneCountInString(w.name) > maxName:
			return nil, fmt.Errorf("the %s %.60q must begin with NAME =, and a name has up to %d letters, digits, spaces, _ and -", kind, one, maxName)
		case slices.Contains(names, w.name):
			return nil, fmt.Errorf("there is already a %s %q", kind, w.name)
		case len(names) == maxRules:
			return nil, fmt.Errorf("there may be at most %d %ss", maxRules, kind)
		}
		var rule T
		err := w.fill(found[2], keys)
		if err == nil {
			rule, err = read(w)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", kind, w.name, err)
		}
		rules, names = append(rules, rule), append(names, w.name)
	}
	return rules, nil
}

// split cuts a text at the semicolons and line ends outside quotes, and leaves out comments and empty rules.
func split(text string) (rules []string) {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\r' || r == '\n':
			return '\n'
		case r == '\ufeff':
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, norm.NFC.String(text))
	text = comment.ReplaceAllString(text, "")
	start := 0
	for i, c := range []byte(unquoted(text) + ";") {
		if c != ';' && c != '\n' {
			continue
		}
		if rule := strings.Trim(text[start:i], ", "); rule != "" {
			rules = append(rules, rule)
		}
		start = i + 1
	}
	return rules
}

// unquoted blanks out what is in quotes, and keeps everything else in its place.
func unquoted(text string) string {
	return quoted.ReplaceAllStringFunc(text, func(q string) string { return strings.Repeat(`"`, len(q)) })
}

// fill parts a rule's body from its settings.
func (w *written) fill(text string, keys []string) error {
	w.settings = map[string]string{}
	for _, at := range slices.Backward(setting.FindAllStringSubmatchIndex(unquoted(text), -1)) {
		key := text[at[2]:at[3]]
		if _, twice := w.settings[key]; twice {
			return fmt.Errorf("%s is given twice", key)
		}
		_, value, _ := strings.Cut(text[at[3]:], "=")
		w.settings[key], text = strings.Trim(value, ", "), text[:at[0]]
	}
	w.body = strings.TrimSpace(text)
	for _, key := range slices.Sorted(maps.Keys(w.settings)) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("there is no setting %.60q%s (a comparison is written ==, and rules are parted by ; or a line end)", key, suggest.Hint(key, keys))
		}
	}
	return nil
}

func (w written) duration(key string, usual time.Duration) (time.Duration, error) {
	text, given := w.settings[key]
	if !given {
		return usual, nil
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return 0, fmt.Errorf("%s takes a duration such as 90s or 5m, not %.60q", key, text)
	}
	return value, nil
}

func (w written) classes() (classes classList, _ error) {
	text, given := w.settings["classes"]
	for class := range strings.SplitSeq(text, ",") {
		class = strings.Trim(class, ` "'[]`)
		if _, err := strconv.ParseFloat(class, 64); err == nil && len(classes) > 0 && strings.Contains(text, ".") {
			return nil, errors.New("classes comes after the points")
		} else if class != "" {
			classes = append(classes, class)
		}
	}
	if given && len(classes) == 0 {
		return nil, errors.New("classes is empty; leave it out to count every class")
	} else if len(classes) > maxClasses {
		return nil, fmt.Errorf("it may have at most %d classes", maxClasses)
	}
	return classes, nil
}
