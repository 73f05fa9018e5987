package server_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/wall"
)

// registeredRoutes reads them from the source, since a ServeMux does not list its own.
func registeredRoutes(t *testing.T) (routes []string) {
	for _, folder := range []string{".", "../wall"} {
		files, _ := filepath.Glob(folder + "/*.go")
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
			for _, match := range regexp.MustCompile(`\.Handle(?:Func)?\("([^"]+)"`).FindAllSubmatch(fixture.Read(t, file), -1) {
				routes = append(routes, string(match[1]))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(routes)))
}

func TestTheDescriptionIsValidAndTrue(t *testing.T) {
	t.Parallel()
	r := newRig(t, token)
	signed := []string{"Authorization", "Bearer " + token, "Content-Type", "application/json"}
	_, text := r.send("200", r.request("GET /api/openapi.json", "", signed...))
	doc, err := openapi3.NewLoader().LoadFromData(text)
	r.must(err)
	r.must(doc.Validate(t.Context()))
	router, err := legacy.NewRouter(doc)
	r.must(err)

	succeeded := map[string]bool{}
	check := func(want, line, body string, headers ...string) {
		t.Helper()
		reply, text := r.send(want, r.request(line, body, headers...))
		request := r.request(line, body, headers...)
		route, params, err := router.FindRoute(request)
		r.must(err)
		options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
		input := &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: route, Options: options}
		if reply.StatusCode < http.StatusMultipleChoices {
			succeeded[route.Method+" "+route.Path] = true
			r.must(openapi3filter.ValidateRequest(t.Context(), input))
		}
		if kind, _, _ := strings.Cut(reply.Header.Get("Content-Type"), ";"); kind == "text/event-stream" || kind == "multipart/form-data" {
			options.ExcludeResponseBody = route.Operation.Responses.Status(reply.StatusCode).Value.Content[kind] != nil
		}
		r.must(openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: reply.StatusCode, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(text)), Options: options,
		}))
	}
	for _, line := range []string{"GET /readyz", "GET /api/sources", "PUT /api/sources/a", "DELETE /api/sources/a", "POST /api/reload", "GET /api/graph"} {
		check("503", line, r.camera, signed...)
	}
	r.must(r.service.Start())
	check("201", "PUT /api/sources/a", r.camera, signed...)
	check("200", "PUT /api/sources/a", r.camera, signed...)
	check("409 .*--max-cameras", "PUT /api/sources/b", r.camera, signed...)
	check("400", "PUT /api/sources/a", "{}", signed...)
	check("413", "PUT /api/sources/a", strings.Repeat(" ", 70000), signed...)
	check("401", "PUT /api/sources/a", r.camera)
	check("403", "GET /healthz", "", "Origin", "null")
	check("400", "GET /api/wall", "", signed...)
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/api/openapi.json", "/api/sources", "/api/workers", "/api/events?results=1", "/api/graph", "/api/wall?source=a"} {
		check("200", "GET "+path, "", signed...)
	}
	check(`200 .*"params":{"fps":"3"}`, "PATCH /api/sources/a", `{"params": {"fps": 3}}`, signed...)
	check("400 .*fps", "PATCH /api/sources/a", `{"params": {"fps": "many"}}`, signed...)
	check("400 .*PUT changes", "PATCH /api/sources/a", r.camera, signed...)
	check(`200 .*"params":{"fps":"3"}`, "PATCH /api/sources/a", `{"params": {}}`, signed...)
	check(`200 .*"params":{}`, "PATCH /api/sources/a", `{"params": {"fps": null}}`, signed...)
	check("404", "PATCH /api/sources/b", `{"params": {}}`, signed...)
	file := filepath.Join(t.TempDir(), "file")
	fixture.Write(t, file, []byte("bytes"))
	r.wall.Publish(wall.Event{Line: fmt.Appendf(nil, `{"id":"a-1","snapshot":%q,"clip":%[1]q}`, file)})
	for _, what := range []string{"snapshot", "clip"} {
		check("200 bytes", "GET /api/events/a-1/"+what, "", signed...)
		check("401", "GET /api/events/a-1/"+what, "")
		check("404", "GET /api/events/a-2/"+what, "", signed...)
	}
	check("204", "POST /api/reload", "", signed...)
	check("204", "DELETE /api/sources/a", "", signed...)
	check("404", "DELETE /api/sources/a", "", signed...)

	var described []string
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(described)
	if tried, real := slices.Sorted(maps.Keys(succeeded)), registeredRoutes(t); !slices.Equal(described, real) || !slices.Equal(described, tried) {
		t.Errorf("described %q\nregistered %q\ntried %q", described, real, tried)
	}
}
