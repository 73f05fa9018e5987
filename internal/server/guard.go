package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/frameloom/frameloom/internal/httpd"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/internal/wall"
)

// tokenText is what a header carries unchanged.
var tokenText = regexp.MustCompile(fmt.Sprintf(`^[!-~]{%d,}$`, ShortestToken))

// handler decides who may ask for what.
type handler struct {
	service *service.Service
	callers httpd.Callers
	token   string
	// health needs no token, page not even our own origin, and data both.
	health, data *http.ServeMux
	page         http.Handler
}

func newHandler(config Config, s *service.Service, w *wall.Wall) *handler {
	h := &handler{
		service: s, callers: httpd.Callers{Hosts: config.Hosts, Advice: "allow other names with --hosts"}, token: config.Token,
		health: http.NewServeMux(), data: http.NewServeMux(), page: w.Page(),
	}
	h.routes()
	w.Routes(h.data)
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Resource-Policy", "same-origin") // for browsers that do not say where a request comes from
	check, mux := h.callers.Check, h.data
	switch at := r.URL.Path; {
	case at == "/healthz" || at == "/readyz":
		mux = h.health
	case at != "/metrics" && at != "/api" && !strings.HasPrefix(at, "/api/"):
		check, mux = h.callers.CheckHost, nil
	}
	switch err := check(r); {
	case err != nil:
		fail(w, http.StatusForbidden, err.Error())
	case mux == h.data && !h.authorised(r):
		header.Set("WWW-Authenticate", "Bearer")
		fail(w, http.StatusUnauthorized, "the token is missing or wrong; send it as Authorization: Bearer TOKEN")
	case mux != nil:
		route(mux, w, r)
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		limitWrite(w)
		h.page.ServeHTTP(w, r)
	default:
		fail(w, http.StatusNotFound, nothingHere)
	}
}

func (h *handler) authorised(r *http.Request) bool {
	if h.token == "" {
		return true
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Digests are compared, so that the time tells nothing of the length either.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(h.token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

const nothingHere = "there is nothing at this path; /api/openapi.json describes the API"

// route is ServeMux.ServeHTTP with errors in JSON, and without the redirects that would quote a path.
func route(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	if escaped := r.URL.EscapedPath(); escaped != path.Clean(escaped) {
		fail(w, http.StatusNotFound, nothingHere)
		return
	}
	if _, pattern := mux.Handler(r); pattern != "" {
		mux.ServeHTTP(w, r)
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete} {
		other := *r
		other.Method = method
		if _, pattern := mux.Handler(&other); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		fail(w, http.StatusNotFound, nothingHere)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	fail(w, http.StatusMethodNotAllowed, "this path takes "+strings.Join(allowed, " or "))
}
