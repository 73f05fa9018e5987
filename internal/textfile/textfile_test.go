package textfile_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/textfile"
)

func TestDecode(t *testing.T) {
	for raw, want := range map[string]string{
		"a\r\nb\rc\n":         "a\nb\nc\n",
		"\ufeffé":             "é",
		"\xff\xfea\x00\r\x00": "a\n",
		"\xfe\xff\x00a":       "a",
		"caf\xe9":             "not UTF-8",
		"a\x00b\x00":          "not UTF-8",
		"123456789":           "limit of 8 bytes",
	} {
		text, err := textfile.Decode([]byte(raw), 8)
		if err == nil && string(text) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q, %v; want %q", raw, text, err, want)
		}
	}
}

func TestReadNamesThePathOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing")
	if _, err := textfile.Read(path, 8); !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), path) != 1 {
		t.Errorf("got %v", err)
	}
}
