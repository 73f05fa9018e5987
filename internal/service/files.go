package service

import (
	"errors"
	"os"
	"path/filepath"
)

// errNoFile is the one answer, so that none tells what exists outside the folder.
var errNoFile = errors.New("there is no such file under the folder of --files")

// FileUnder returns the real path of a regular file inside a folder. A relative path starts there.
func FileUnder(folder, path string) (string, error) {
	if folder == "" {
		return "", errors.New("files are refused; to allow those under a folder, start the service with --files DIR")
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", errNoFile
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", errNoFile
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(resolved, path)
	}
	// The text is judged before the disk is asked, or a path that goes out and comes back would tell what it passed.
	if path = filepath.Clean(path); !within(folder, path) && !within(resolved, path) {
		return "", errNoFile
	}
	if path, err = filepath.EvalSymlinks(path); err != nil || !within(resolved, path) {
		return "", errNoFile
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", errNoFile
	}
	return path, nil
}

func within(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}
