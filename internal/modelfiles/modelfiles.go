// Package modelfiles reads the files that describe a model: lists of class names, and the Transformers library's two.
package modelfiles

import (
	"errors"
	"io/fs"

	"github.com/frameloom/frameloom/internal/textfile"
)

// maxBytes is the limit on each file.
const maxBytes = 4 << 20

// ReadOptional returns nil for a file that does not exist, and adds one that does to files.
func ReadOptional(path string, files *[]string) ([]byte, error) {
	text, err := textfile.Read(path, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	*files = append(*files, path)
	return text, err
}
