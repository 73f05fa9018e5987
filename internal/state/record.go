package state

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

const (
	bucketName = "frameloom-cameras"
	// version is that of the records written. Raise it when an older program would misread them.
	version       = 1
	largestRecord = 256 << 10
)

// Camera is what is stored of a camera, secrets included.
type Camera struct {
	URL       string            `json:"url"`
	Username  string            `json:"username,omitempty"`
	Password  string            `json:"password,omitempty"`
	Transport string            `json:"transport,omitempty"`
	Trust     string            `json:"trust,omitempty"`
	Params    map[string]string `json:"params,omitempty"`
}

type header struct {
	Version int `json:"version"`
}

type record struct {
	header
	Name string `json:"name"`
	Camera
}

// Key is that of a camera in a bucket. It is a digest because keys are short, have few characters, and appear in the server's log.
func Key(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

func encode(name string, c Camera) ([]byte, error) {
	texts := []string{name, c.URL, c.Username, c.Password, c.Transport, c.Trust}
	for key, value := range c.Params {
		texts = append(texts, key, value)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) { // JSON would change it quietly
			return nil, errors.New("its name or a setting is not UTF-8 text")
		}
	}
	value, err := json.Marshal(record{header{version}, name, c})
	if len(value) > largestRecord {
		return nil, fmt.Errorf("its settings take %d bytes, and the limit is %d", len(value), largestRecord)
	}
	return value, err
}

// Decode reads a stored camera. It leaves out JSON's own errors, which quote the record.
func Decode(value []byte) (name string, c Camera, err error) {
	var r record
	if json.Unmarshal(value, &r.header) == nil && r.Version > version {
		return "", c, fmt.Errorf("a newer Frameloom stored its cameras in format %d, and this one reads up to %d; upgrade this one", r.Version, version)
	}
	if r.Version < 1 || json.Unmarshal(value, &r) != nil {
		return "", c, errors.New("a stored camera is not in Frameloom's format")
	}
	return r.Name, r.Camera, nil
}
