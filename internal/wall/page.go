package wall

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed page
var assets embed.FS

// policy lets the page run its own files and call its own service, and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; media-src 'self' blob:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Page serves the page at / and its files beside it. They hold no data, so they need no token.
func (w *Wall) Page() http.Handler {
	files, _ := fs.Sub(assets, "page") // the name is valid
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if _, err := fs.Stat(files, strings.TrimPrefix(r.URL.Path, "/")); err != nil && r.URL.Path != "/" {
			refuse(out, http.StatusNotFound, "there is nothing at this path")
			return
		}
		header := out.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-cache")
		server.ServeHTTP(out, r)
	})
}
