package server

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/internal/state"
)

//go:embed openapi.json
var description []byte

func (h *handler) routes() {
	h.health.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	h.health.HandleFunc("GET /readyz", h.ready)
	h.data.HandleFunc("GET /metrics", metricsHandler(h.service.Metrics()))
	h.data.HandleFunc("GET /api/openapi.json", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, json.RawMessage(description)) })
	h.data.HandleFunc("GET /api/sources", h.list)
	h.data.HandleFunc("GET /api/workers", h.workers)
	h.data.HandleFunc("PUT /api/sources/{name}", h.put)
	h.data.HandleFunc("PATCH /api/sources/{name}", h.patch)
	h.data.HandleFunc("DELETE /api/sources/{name}", func(w http.ResponseWriter, r *http.Request) {
		done(w, h.service.Delete(r.Context(), r.PathValue("name")))
	})
	h.data.HandleFunc("POST /api/reload", func(w http.ResponseWriter, r *http.Request) { done(w, h.service.Reload(r.Context())) })
}

func (h *handler) ready(w http.ResponseWriter, r *http.Request) {
	switch err := h.service.Ready(); {
	case err == nil:
		reply(w, http.StatusOK, map[string]string{"status": "ready"})
	case h.authorised(r):
		refuse(w, err)
	default:
		fail(w, http.StatusServiceUnavailable, "not ready; send the token to learn why")
	}
}

func (h *handler) list(w http.ResponseWriter, _ *http.Request) {
	sources, params, err := h.service.Sources()
	if err != nil {
		refuse(w, err)
		return
	}
	reply(w, http.StatusOK, map[string]any{"sources": sources, "params": params})
}

func (h *handler) workers(w http.ResponseWriter, _ *http.Request) {
	workers, err := h.service.Workers()
	if err != nil {
		refuse(w, err)
		return
	}
	reply(w, http.StatusOK, map[string]any{"workers": workers})
}

func (h *handler) put(w http.ResponseWriter, r *http.Request) {
	if camera, ok := read(w, r, parseCamera); ok {
		source, added, err := h.service.Put(r.Context(), r.PathValue("name"), camera)
		stored(w, source, added, err)
	}
}

func (h *handler) patch(w http.ResponseWriter, r *http.Request) {
	if params, ok := read(w, r, parsePatch); ok {
		source, added, err := h.service.Patch(r.Context(), r.PathValue("name"), params)
		stored(w, source, added, err)
	}
}

func stored(w http.ResponseWriter, source service.Source, added bool, err error) {
	switch {
	case err != nil:
		refuse(w, err)
	case added:
		reply(w, http.StatusCreated, source)
	default:
		reply(w, http.StatusOK, source)
	}
}

func done(w http.ResponseWriter, err error) {
	if err != nil {
		refuse(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// refuse answers with an error of the service.
func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, flowunit.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, service.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, service.ErrConflict):
		status = http.StatusConflict
	case errors.Is(err, service.ErrUnavailable):
		status = http.StatusServiceUnavailable
	case errors.Is(err, state.ErrFull):
		status = http.StatusInsufficientStorage
	}
	fail(w, status, err.Error())
}

func fail(w http.ResponseWriter, status int, why string) {
	reply(w, status, map[string]string{"error": why})
}

func reply(w http.ResponseWriter, status int, value any) {
	limitWrite(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // people read it, and nosniff keeps browsers from taking it for a page
	_ = encoder.Encode(value)    // it fails only if the client has gone
}

// limitWrite bounds the time that a client may take over the answer that follows.
func limitWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // it fails only if the client has gone
}
