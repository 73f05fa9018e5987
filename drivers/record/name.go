package record

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// A file's name is STEM-FRAME-TIME-CHECK.ENDING. The check is a hash of all the rest, so that the
// name alone says that the file is a recording: one that is merely like it, or has been changed, fails.
const (
	timeLayout  = "20060102T150405.000Z"
	checkLength = len("-0123456789ab")
)

func fileName(stem string, frame int64, at time.Time, ending string) string {
	return sealed(fmt.Sprintf("%s-%06d-%s", stem, frame, at.UTC().Format(timeLayout)), ending)
}

func sealed(body, ending string) string {
	return fmt.Sprintf("%s-%.6x%s", body, sha256.Sum256([]byte("frameloom "+body+ending)), ending)
}

// madeAt returns when a recording was begun, or false for any other name.
func madeAt(name string) (time.Time, bool) {
	ending := filepath.Ext(name)
	body := strings.TrimSuffix(name, ending)
	if len(body) < len(timeLayout)+checkLength {
		return time.Time{}, false
	}
	body = body[:len(body)-checkLength]
	at, err := time.Parse(timeLayout, body[len(body)-len(timeLayout):])
	return at, err == nil && sealed(body, ending) == name
}
