package modelstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// cachedRepo is repo's folder in the cache of Hugging Face's own client.
func (h hub) cachedRepo(repo string) string {
	return under(h.cache, "models--"+strings.ReplaceAll(repo, "/", "--"))
}

// listCached stands in for the hub with the files that its own client has downloaded.
func (h hub) listCached(repo string) (snapshot, error) {
	errAbsent := errors.New("it is not cached and HF_HUB_OFFLINE is set: unset that, or give --model an ONNX file")
	dir := h.cachedRepo(repo)
	ref, _ := os.ReadFile(under(dir, "refs/main")) // no file, no commit
	commit := strings.TrimSpace(string(ref))
	if !hashPattern.MatchString(commit) {
		return nil, errAbsent
	}

	files := snapshot{}
	root := filepath.Join(dir, "snapshots", commit)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		local := filepath.Join(root, name)
		if info, statErr := os.Stat(local); statErr == nil && info.Mode().IsRegular() && safeName(name) {
			b := blob{name: name, size: info.Size(), local: local}
			// That client links each large file to a blob named by its SHA-256.
			if target, _ := os.Readlink(local); len(filepath.Base(target)) == 64 {
				b.sha256 = filepath.Base(target)
			}
			files[name] = b
		}
		return err
	})
	if err != nil || len(files) == 0 {
		return nil, errAbsent
	}
	return files, nil
}
