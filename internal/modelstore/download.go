package modelstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
)

// blob is a file to download, and what is known of it beforehand.
type blob struct {
	name   string // for messages
	url    *url.URL
	size   int64
	sha256 string // empty if unknown
	local  string // another program's copy, which may not exist
}

// download makes dest hold b, or leaves it as it was. The caller holds dest's lock.
func (s *Store) download(ctx context.Context, c client, b blob, dest string) error {
	if b.sha256 != "" && b.matches(dest) {
		return nil
	}
	if b.local != "" && b.copyLocal(dest) == nil {
		return nil
	}
	err := c.get(ctx, b.url, func(body io.Reader, _ http.Header) error {
		bar := s.startProgress(b)
		defer bar.end()
		return writeWhole(dest, func(w io.Writer) error {
			return b.copy(io.MultiWriter(w, onWrite(bar.add)), body)
		})
	})
	if err != nil {
		return fmt.Errorf("cannot download %s from %s: %w", b.name, b.url.Host, err)
	}
	return nil
}

func (b blob) copyLocal(dest string) error {
	return writeWhole(dest, func(w io.Writer) error { return b.copyFile(w, b.local) })
}

// matches reports whether the file at path has b's size and sum.
func (b blob) matches(path string) bool {
	return b.copyFile(io.Discard, path) == nil
}

func (b blob) copyFile(w io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return b.copy(w, f)
}

// copy fails unless r holds exactly b. It reads at most one byte too many.
func (b blob) copy(w io.Writer, r io.Reader) error {
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, b.size+1))
	sum := hex.EncodeToString(hash.Sum(nil))
	switch {
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case n < b.size:
		return fmt.Errorf("it ended after %d of %d bytes", n, b.size)
	case n > b.size:
		return fmt.Errorf("it is longer than the %d bytes expected", b.size)
	case b.sha256 != "" && sum != b.sha256:
		return fmt.Errorf("its SHA-256 is %s, not %s", sum, b.sha256)
	}
	return nil
}
