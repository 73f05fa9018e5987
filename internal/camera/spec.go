// Package camera keeps one camera connected: [Run] opens what a [Spec] names, hands its video
// packets to a [Listener], and reconnects for as long as it is asked to.
//
// FFmpeg speaks RTSP and RTMP, and reads V4L2. TLS and HTTP are Go's, so that every certificate is
// verified in one place and FFmpeg never follows a name that a server gave it.
// No error of this package quotes a URL or a server's words, since either may hold a secret.
package camera

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Spec says how to reach a camera. Printed or logged, it shows its name and [Spec.Address] alone.
type Spec struct {
	Name, URL string
	// Username and Password are taken as they are, with no percent-encoding.
	Username, Password string
	// Transport is RTSP's: "tcp", which "" means too, or "udp".
	Transport string
	// Trust is PEM text to trust instead of the system's authorities: an authority, or the camera's
	// own certificate, which is then accepted whatever names and dates it bears.
	Trust string
}

// Limits, in bytes. FFmpeg would silently cut a longer RTSP or RTMP URL, or longer credentials.
const (
	maxName        = 100
	maxURL         = 8192
	maxStreamURL   = 1000
	maxCredentials = 127
	maxRTMPLogin   = 49
	maxTrust       = 1 << 20
)

var defaultPorts = map[string]string{"rtsp": "554", "rtsps": "322", "rtmp": "1935", "rtmps": "443", "http": "80", "https": "443"}

// IsCamera reports whether url is meant as a camera's rather than as a file's name. [Spec.Check] says if it is valid.
func IsCamera(url string) bool {
	return schemeOf(url) != "" || isDevice(url) || strings.HasPrefix(url, "loop:")
}

// schemeOf returns a network camera's scheme, or "".
func schemeOf(url string) string {
	scheme, _, found := strings.Cut(url, "://")
	if scheme = strings.ToLower(scheme); found && defaultPorts[scheme] != "" {
		return scheme
	}
	return ""
}

// CheckName says why a camera cannot have this name, which goes into file names, metric labels and URLs.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("a camera's name cannot be empty")
	case len(name) > maxName:
		return fmt.Errorf("a camera's name can have at most %d bytes", maxName)
	case !utf8.ValidString(name):
		return errors.New("a camera's name must be UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("a camera's name cannot have control characters")
	case strings.ContainsAny(name, `/\`):
		return errors.New(`a camera's name cannot have / or \`)
	case strings.Trim(name, ".") == "":
		return errors.New("a camera's name cannot be only dots")
	}
	return nil
}

// Check says what is wrong with everything but the name, without connecting and without quoting a secret.
func (s Spec) Check() error {
	if len(s.URL) > maxURL {
		return fmt.Errorf("a camera's URL can have at most %d bytes", maxURL)
	}
	if s.Transport != "" && s.Transport != "tcp" && s.Transport != "udp" {
		return errors.New("the transport must be tcp or udp")
	}
	if _, err := parseTrust(s.Trust); err != nil {
		return err
	}
	var err error
	switch path, loop := s.File(); {
	case loop && (path == "" || strings.ContainsRune(path, 0)):
		err = errors.New("loop: needs a video file's path, as in loop:clip.mp4")
	case loop:
	case isDevice(s.URL):
		_, _, err = parseDevice(s.URL)
	default:
		_, err = s.target()
	}
	return err
}

// File returns the file of a loop: URL.
func (s Spec) File() (path string, ok bool) {
	if path, ok = strings.CutPrefix(s.URL, "loop:"); !ok {
		return "", false
	}
	return path, true
}

// Address is what may be shown of the URL: scheme://host[:port], a device, or loop:BASENAME.
func (s Spec) Address() string {
	if path, ok := s.File(); ok {
		return "loop:" + filepath.Base(path)
	}
	if path, _, err := parseDevice(s.URL); err == nil {
		return path
	}
	if u, err := parseURL(s.URL); err == nil {
		return u.Scheme + "://" + u.Host
	}
	return "(invalid URL)"
}

func (s Spec) String() string {
	if s.Name == "" {
		return s.Address()
	}
	return s.Name + " (" + s.Address() + ")"
}

// Format keeps secrets out of every verb, %#v included.
func (s Spec) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// LogValue keeps secrets out of logs.
func (s Spec) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText keeps secrets out of JSON, which is how slog writes a Spec inside another value.
func (s Spec) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

var errAmbiguous = errors.New("the URL is ambiguous: in its user name, password, path or query, write @ as %40, # as %23, % as %25 and a space as %20, " +
	"and in the first two also / as %2F and ? as %3F; or give the password as it is in the password option")

func parseURL(text string) (*url.URL, error) {
	if schemeOf(text) == "" {
		return nil, errors.New("not a camera's URL: it must be rtsp://, rtsps://, rtmp://, rtmps://, http://, https://, /dev/videoN, /dev/v4l/..., v4l2:DEVICE or loop:PATH")
	}
	_, authority, _ := strings.Cut(text, "://")
	var rest string
	if end := strings.IndexAny(authority, "/?"); end >= 0 {
		authority, rest = authority[:end], authority[end:]
	}
	// In rtsp://admin:12/34@host, what parses as a port is half a password.
	cutPassword := strings.Contains(rest, "@") && strings.ContainsAny(authority, ":@")
	u, err := url.Parse(text)
	switch {
	case cutPassword, strings.ContainsAny(text, "# "), err != nil && strings.ContainsAny(text, "@%"):
		return nil, errAmbiguous
	case err != nil || u.Hostname() == "" || !validPort(u.Port()):
		return nil, errors.New("the URL is malformed: write it as scheme://[user:password@]host[:port]/path")
	}
	return u, nil
}

func validPort(port string) bool { return len(port) < 5 || len(port) == 5 && port <= "65535" }

// target returns a network camera's URL, with the credentials from wherever they were given.
func (s Spec) target() (*url.URL, error) {
	u, err := parseURL(s.URL)
	if err != nil {
		return nil, err
	}
	username := u.User.Username()
	password, _ := u.User.Password()
	if username != "" && s.Username != "" && username != s.Username || password != "" && s.Password != "" && password != s.Password {
		return nil, errors.New("the URL and the username or password option disagree: give the credentials in one place")
	}
	username, password = cmp.Or(username, s.Username), cmp.Or(password, s.Password)
	if u.User = nil; username != "" || password != "" {
		u.User = url.UserPassword(username, password)
	}
	web := strings.HasPrefix(u.Scheme, "http")
	switch {
	case strings.Contains(username, ":"), strings.ContainsFunc(username+password, unicode.IsControl):
		return nil, errors.New("a user name cannot have a colon, nor it or a password a control character")
	case strings.HasPrefix(u.Scheme, "rtmp") && (strings.ContainsAny(username+password, "/?#") || max(len(username), len(password)) > maxRTMPLogin):
		return nil, fmt.Errorf("RTMP's own login takes a user name and password of at most %d bytes each, without /, ? or #; "+
			"many servers take them percent-encoded in the URL's query instead, as in ?user=NAME&pass=PASSWORD", maxRTMPLogin)
	case !web && len(u.User.String()) > maxCredentials:
		return nil, fmt.Errorf("the user name and password can have at most %d bytes, once percent-encoded", maxCredentials-1)
	case !web && len(u.String()) > maxStreamURL:
		return nil, fmt.Errorf("an RTSP or RTMP URL can have at most %d bytes", maxStreamURL)
	case u.Scheme == "rtsps" && s.Transport == "udp":
		return nil, errors.New("rtsps needs the transport tcp: over udp the video would not be encrypted")
	}
	return u, nil
}
