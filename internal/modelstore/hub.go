package modelstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultEndpoint = "https://huggingface.co"
	maxListingBytes = 32 << 20
	maxListingPages = 50
	maxFileBytes    = 16 << 30
)

// hub holds the settings of Hugging Face's own client, read from its variables.
type hub struct {
	endpoint string
	cache    string // that client's cache, which is only ever read
	offline  bool
	client   client
}

func hubFromEnv() hub {
	home := pathFromEnv("HF_HOME")
	if home == "" {
		// The same on every system, unlike os.UserCacheDir.
		user, _ := os.UserHomeDir()
		home = under(cmp.Or(os.Getenv("XDG_CACHE_HOME"), under(user, ".cache")), "huggingface")
	}
	h := hub{
		endpoint: os.Getenv("HF_ENDPOINT"),
		cache:    cmp.Or(pathFromEnv("HF_HUB_CACHE"), under(home, "hub")),
		offline:  flagFromEnv("HF_HUB_OFFLINE"),
	}
	if seconds, err := strconv.ParseFloat(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 64); err == nil && seconds > 0 {
		h.client.stall = time.Duration(min(seconds, 24*60*60) * float64(time.Second))
	}
	if !flagFromEnv("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		h.client.token = strings.TrimSpace(os.Getenv("HF_TOKEN"))
		if h.client.token == "" {
			saved, _ := os.ReadFile(cmp.Or(pathFromEnv("HF_TOKEN_PATH"), under(home, "token"))) // most users have none
			h.client.token = strings.TrimSpace(string(saved))
		}
	}
	return h
}

func flagFromEnv(name string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(name)))
}

func pathFromEnv(name string) string {
	if rest, ok := strings.CutPrefix(os.Getenv(name), "~/"); ok {
		user, _ := os.UserHomeDir()
		return under(user, rest)
	}
	return os.Getenv(name)
}

// under joins name to dir, unless there is no dir.
func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// snapshot is the files of one commit of a repository, by their safe names.
type snapshot map[string]blob

var (
	hashPattern = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
	nextPattern = regexp.MustCompile(`<([^>]+)>;\s*rel="next"`)
)

// treeEntry is one row of the hub's listing of a repository.
type treeEntry struct {
	Type, Path, OID string
	Size            int64
	LFS             struct{ OID string }
}

// list names the files of repo's main branch, all from the same commit.
func (h hub) list(ctx context.Context, repo string) (snapshot, error) {
	if h.offline {
		return h.listCached(repo)
	}
	base, err := parseAddress("HF_ENDPOINT", cmp.Or(h.endpoint, defaultEndpoint))
	if err != nil {
		return nil, err
	}
	files, err := h.listRemote(ctx, base, repo)
	switch status, _ := errors.AsType[statusError](err); {
	case err == nil:
		return files, nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound:
		return nil, fmt.Errorf("%s answers %w: check the name, and set HF_TOKEN if the repository is private or gated", base.Host, err)
	}
	if files, cacheErr := h.listCached(repo); cacheErr == nil && ctx.Err() == nil {
		return files, nil
	}
	return nil, fmt.Errorf("cannot reach %s: %w; set HF_ENDPOINT to a mirror, or give --model an ONNX file", base.Host, err)
}

func (h hub) listRemote(ctx context.Context, base *url.URL, repo string) (snapshot, error) {
	var head struct{ SHA string }
	if _, err := h.getJSON(ctx, base.JoinPath("api/models", repo, "revision/main"), &head); err != nil {
		return nil, err
	}
	if !hashPattern.MatchString(head.SHA) {
		return nil, errors.New("its answer names no commit")
	}

	files := snapshot{}
	page := base.JoinPath("api/models", repo, "tree", head.SHA)
	page.RawQuery = "recursive=true"
	for range maxListingPages {
		var entries []treeEntry
		next, err := h.getJSON(ctx, page, &entries)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.Type != "file" || !safeName(e.Path) || e.Size < 0 {
				continue
			}
			b := blob{name: e.Path, size: e.Size, url: base.JoinPath(repo, "resolve", head.SHA, escapePath(e.Path))}
			// The hub masks the sums of a gated repository.
			if hashPattern.MatchString(e.LFS.OID) {
				b.sha256 = e.LFS.OID
			}
			if id := cmp.Or(b.sha256, e.OID); hashPattern.MatchString(id) {
				b.local = under(h.cachedRepo(repo), "blobs/"+id)
			}
			files[e.Path] = b
		}
		if next == nil {
			return files, nil
		}
		// A mirror's link may name the hub itself, which must not get the mirror's token.
		page.RawQuery = next.RawQuery
	}
	return nil, errors.New("the repository has too many files")
}

// getJSON decodes one answer, and returns the address of the next page if there is one.
func (h hub) getJSON(ctx context.Context, u *url.URL, into any) (next *url.URL, err error) {
	err = h.client.get(ctx, u, func(body io.Reader, header http.Header) error {
		if err := json.NewDecoder(io.LimitReader(body, maxListingBytes)).Decode(into); err != nil {
			return fmt.Errorf("its answer is not the hub's JSON: %w", err)
		}
		if match := nextPattern.FindStringSubmatch(header.Get("Link")); match != nil {
			next, err = url.Parse(match[1])
			return withoutURL(err)
		}
		return nil
	})
	return next, err
}

func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }
