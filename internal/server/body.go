package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/internal/redact"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/internal/suggest"
)

// readCamera reads a request's body, or returns the status and the error to answer with.
func readCamera(w http.ResponseWriter, r *http.Request) (state.Camera, int, error) {
	tooLarge := fmt.Errorf("the body is past the limit of %d bytes", MostBodyBytes)
	if r.ContentLength > MostBodyBytes {
		w.Header().Set("Connection", "close") // or the answer would wait for the rest of it
		return state.Camera{}, http.StatusRequestEntityTooLarge, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MostBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return state.Camera{}, http.StatusRequestEntityTooLarge, tooLarge
	} else if err != nil {
		return state.Camera{}, http.StatusRequestTimeout, fmt.Errorf("the body did not arrive whole within %s", patience)
	}
	camera, err := parseCamera(body)
	return camera, http.StatusBadRequest, err
}

// parseCamera words its errors itself, since those of encoding/json quote the input.
func parseCamera(body []byte) (camera state.Camera, err error) {
	var fields map[string]json.RawMessage
	err = json.Unmarshal(body, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && len(body) > 0 {
		return camera, fmt.Errorf("the body is not valid JSON, at byte %d", syntax.Offset)
	} else if err != nil || fields == nil {
		return camera, errors.New(`the body must be a JSON object, such as {"url": "rtsp://HOST/PATH"}`)
	}
	texts := map[string]*string{
		"url": &camera.URL, "username": &camera.Username, "password": &camera.Password, "transport": &camera.Transport, "trust": &camera.Trust,
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case name == "params":
			if camera.Params, err = parseParams(fields[name]); err != nil {
				return camera, err
			}
		case texts[name] == nil:
			return camera, fmt.Errorf("unknown field %s%s", redact.Name(name), suggest.Hint(name, append(slices.Collect(maps.Keys(texts)), "params")))
		case json.Unmarshal(fields[name], texts[name]) != nil:
			return camera, fmt.Errorf("%s must be text", name)
		}
	}
	if camera.URL == "" {
		return camera, errors.New("url is missing")
	}
	return camera, nil
}

// parseParams gives each value as it would be typed after --set, a list with commas.
func parseParams(raw []byte) (map[string]string, error) {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if decoder.UseNumber(); decoder.Decode(&values) != nil {
		return nil, errors.New(`params must be an object, such as {"fps": 2}`)
	}
	params := map[string]string{}
	for name, value := range values {
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		var parts []string
		for _, part := range list {
			switch part.(type) {
			case string, json.Number, bool:
				parts = append(parts, fmt.Sprint(part))
			default:
				return nil, fmt.Errorf("the parameter %s must be text, a number, true or false, or a list of those", redact.Name(name))
			}
		}
		params[name] = strings.Join(parts, ",")
	}
	return params, nil
}
