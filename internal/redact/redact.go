// Package redact takes what may be secret out of messages that quote their input.
package redact

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const hidden = "…"

var (
	// A URL that was taken for a file's path may have lost a slash.
	urls   = regexp.MustCompile(`(?i)\b(rtsps?|rtmps?|https?|mqtts?|nats|tls|wss?):/+(?:[^\s"\\]|\\.)*[^\s"\\:,;)]`)
	quoted = regexp.MustCompile(`(did you mean )?"(?:[^"\\]|\\.)*"`)
	word   = regexp.MustCompile(`^[a-z_]{1,24}$`)
	// Words and numbers, as classes and rates are. Passwords and keys mix letters with digits or signs, or are long.
	plain      = regexp.MustCompile(`^(?:(?:\pL{1,24}|[\d.]{1,10})(?:[ ,_-]+|$))*$`)
	credential = regexp.MustCompile(`(?i)pass|secret|token|key|auth|credential`)
)

// URLs cuts each URL in a text down to its scheme and host.
func URLs(text string) string {
	return urls.ReplaceAllStringFunc(text, func(found string) string {
		scheme, rest, _ := strings.Cut(found, ":")
		rest = strings.TrimLeft(rest, "/")
		parsed, err := url.Parse("//" + rest)
		switch {
		case err != nil || strings.Contains(parsed.RequestURI()+parsed.Fragment, "@"): // a password with a slash looks like a host and a path
			return scheme + "://" + hidden
		case parsed.Host == strings.TrimSuffix(rest, "/"):
			return found
		}
		return scheme + "://" + parsed.Host + "/" + hidden
	})
}

// Name returns a name that is not known, in quotes, if it is an ordinary word and so no secret in the wrong place.
func Name(name string) string {
	if !word.MatchString(name) {
		name = hidden
	}
	return strconv.Quote(name)
}

// Values hides what a message quotes of some settings: values that look like a URL or a credential, and names that are not ordinary words.
func Values(text string, settings map[string]string) string {
	text = quoted.ReplaceAllStringFunc(text, func(found string) string {
		inside, err := strconv.Unquote(found)
		if err != nil || inside == "" {
			return found
		}
		if _, isName := settings[inside]; isName {
			return Name(inside)
		}
		for name, value := range settings {
			secret := !plain.MatchString(inside) || credential.MatchString(name) || strings.ContainsAny(value, ":/@=")
			if secret && strings.Contains(value, strings.TrimSuffix(inside, "...")) {
				return strconv.Quote(hidden)
			}
		}
		return found
	})
	for name, value := range settings {
		if _, err := strconv.ParseFloat(value, 64); len(value) > 3 && (credential.MatchString(name) || err != nil && !plain.MatchString(value)) {
			text = strings.ReplaceAll(text, value, hidden)
		}
	}
	return URLs(text)
}
