package modelstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// choiceFile records which file hf:OWNER/REPO stands for, so that it resolves offline.
const choiceFile = ".default"

// configFiles hold a model's class names and pre-processing.
var configFiles = []string{"config.json", processorFile}

func (s *Store) hubDir(repo string) string { return filepath.Join(s.Dir, "models", "hf", repo) }

func (s *Store) cachedFromHub(r hubRef) (string, bool) {
	dir := s.hubDir(r.repo)
	if r.file == "" {
		choice, _ := os.ReadFile(filepath.Join(dir, choiceFile)) // no file, no choice
		r.file = string(choice)
	}
	dest := filepath.Join(dir, r.file)
	return dest, safeName(r.file) && isRegular(dest)
}

func (s *Store) getFromHub(ctx context.Context, ref string, mayExport bool) (string, error) {
	r, err := parseHubRef(ref)
	if err != nil {
		return "", err
	}
	if s.Dir == "" {
		return "", errNoCache
	}
	if dest, ok := s.cachedFromHub(r); ok {
		return dest, nil
	}
	files, err := s.hub.list(ctx, r.repo)
	if err != nil {
		return "", err
	}
	file, err := files.choose(r)
	if err != nil {
		return "", err
	}

	dir := s.hubDir(r.repo)
	unlock, err := s.lock(ctx, filepath.Join(dir, ".lock"), ref)
	if err != nil {
		return "", err
	}
	defer unlock()
	if dest, ok := s.cachedFromHub(r); ok {
		return dest, nil
	}
	if file == "" {
		file = exportedName
		err = s.export(ctx, r.repo, files, mayExport)
	} else {
		err = s.fetchONNX(ctx, files, file, dir)
	}
	if err == nil && r.file == "" {
		err = writeText(filepath.Join(dir, choiceFile), file)
	}
	return filepath.Join(dir, file), err
}

// choose returns the ONNX file that r stands for, or "" if the repository has none.
func (files snapshot) choose(r hubRef) (string, error) {
	models := files.named(isONNX)
	switch {
	case r.file != "" && files.has(r.file):
		return r.file, nil
	case r.file != "" && len(models) == 0:
		return "", fmt.Errorf("the repository has no ONNX file; if it is a checkpoint, run `frameloom models pull %s%s`", hubPrefix, r.repo)
	case r.file != "":
		return "", fmt.Errorf("the repository has no such file, only %s", abridge(models))
	case len(models) == 0:
		return "", nil
	case len(models) == 1:
		return models[0], nil
	}
	for _, usual := range []string{"model.onnx", "onnx/model.onnx"} {
		if files.has(usual) {
			return usual, nil
		}
	}
	return "", fmt.Errorf("the repository has several ONNX files: name one as %s%s/FILE, of %s", hubPrefix, r.repo, abridge(models))
}

// fetchONNX fetches the model last, so that its presence vouches for the files beside it.
func (s *Store) fetchONNX(ctx context.Context, files snapshot, model, dir string) error {
	folder := path.Dir(model)
	if err := s.fetchConfigs(ctx, files, folder, filepath.Join(dir, folder)); err != nil {
		return err
	}
	data := files.named(func(name string) bool { return isExternalData(name, model) })
	return s.fetchAll(ctx, files, append(data, model), dir)
}

// isExternalData knows the names that exporters give to weights kept outside the model.
func isExternalData(name, model string) bool {
	return strings.HasPrefix(name, model+"_data") || strings.HasPrefix(name, model+".data") ||
		name == strings.TrimSuffix(model, ".onnx")+".data"
}

// fetchConfigs puts in dest the config files that are in or nearest above folder.
func (s *Store) fetchConfigs(ctx context.Context, files snapshot, folder, dest string) error {
	for _, config := range configFiles {
		at := folder
		for at != "." && !files.has(path.Join(at, config)) {
			at = path.Dir(at)
		}
		if b, ok := files[path.Join(at, config)]; ok {
			if err := s.fetch(ctx, b, filepath.Join(dest, config)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) fetchAll(ctx context.Context, files snapshot, names []string, dir string) error {
	for _, name := range names {
		if err := s.fetch(ctx, files[name], filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) fetch(ctx context.Context, b blob, dest string) error {
	if b.size > maxFileBytes {
		return fmt.Errorf("%s is larger than the limit of %d GiB", b.name, maxFileBytes>>30)
	}
	if b.url == nil {
		if err := b.copyLocal(dest); err != nil {
			return fmt.Errorf("cannot copy %s: %w", b.local, err)
		}
		return nil
	}
	err := s.download(ctx, s.hub.client, b, dest)
	if status, _ := errors.AsType[statusError](err); status == 401 || status == 403 {
		return fmt.Errorf("%w; if the repository is gated, accept its terms and set HF_TOKEN", err)
	}
	if err != nil {
		return fmt.Errorf("%w; try again, set HF_ENDPOINT to a mirror, or give --model an ONNX file", err)
	}
	return nil
}

// listHub names each cached model by the shortest ref that resolves to it.
func (s *Store) listHub() ([]Listing, error) {
	if s.Dir == "" {
		return nil, nil
	}
	var all []Listing
	root := s.hubDir("")
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || entry.IsDir() {
			return err
		}
		r, refErr := parseHubRef(name)
		info, statErr := entry.Info()
		if refErr == nil && statErr == nil && r.file != "" {
			listing := Listing{Ref: hubPrefix + name, Path: filepath.Join(root, name), Bytes: info.Size(), Cached: true}
			if chosen, _ := s.cachedFromHub(hubRef{repo: r.repo}); chosen == listing.Path {
				listing.Ref = hubPrefix + r.repo
			}
			all = append(all, listing)
		}
		return nil
	})
	if err != nil {
		return all, fmt.Errorf("cannot list the models in %s: %w", root, err)
	}
	return all, nil
}

func (files snapshot) has(name string) bool {
	_, ok := files[name]
	return ok
}

// named returns the names that pass keep, in order.
func (files snapshot) named(keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !keep(name) })
}

func abridge(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
