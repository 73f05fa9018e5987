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

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/redact"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/internal/suggest"
)

// read parses a request's body. If it cannot, it answers the request.
func read[T any](w http.ResponseWriter, r *http.Request, parse func([]byte) (T, error)) (value T, ok bool) {
	tooLarge := fmt.Sprintf("the body is past the limit of %d bytes", MostBodyBytes)
	if r.ContentLength > MostBodyBytes {
		w.Header().Set("Connection", "close") // or the answer would wait for the rest of it
		fail(w, http.StatusRequestEntityTooLarge, tooLarge)
		return value, false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MostBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		fail(w, http.StatusRequestEntityTooLarge, tooLarge)
	} else if err != nil {
		fail(w, http.StatusRequestTimeout, fmt.Sprintf("the body did not arrive whole within %s", patience))
	} else if value, err = parse(body); err != nil {
		fail(w, http.StatusBadRequest, err.Error())
	}
	return value, err == nil
}

// parseObject words its errors itself, since those of encoding/json quote the input.
func parseObject(body []byte, example string) (fields map[string]json.RawMessage, err error) {
	err = json.Unmarshal(body, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && len(body) > 0 {
		return nil, fmt.Errorf("the body is not valid JSON, at byte %d", syntax.Offset)
	} else if err != nil || fields == nil {
		return nil, errors.New("the body must be a JSON object, such as " + example)
	}
	return fields, nil
}

func parsePatch(body []byte) (map[string]*string, error) {
	fields, err := parseObject(body, `{"params": {"fps": 2}}`)
	if err != nil {
		return nil, err
	}
	if len(fields) != 1 || fields["params"] == nil {
		return nil, errors.New("the body must have params and nothing else; PUT changes the rest of a camera")
	}
	return parseParams(fields["params"])
}

func parseCamera(body []byte) (camera state.Camera, err error) {
	fields, err := parseObject(body, `{"url": "rtsp://HOST/PATH"}`)
	if err != nil {
		return camera, err
	}
	texts := map[string]*string{
		"url": &camera.URL, "username": &camera.Username, "password": &camera.Password, "transport": &camera.Transport, "trust": &camera.Trust,
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case name == "params":
			if camera.Params, err = parseAllParams(fields[name]); err != nil {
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

func parseAllParams(raw []byte) (map[string]string, error) {
	given, err := parseParams(raw)
	params := map[string]string{}
	for name, value := range given {
		if value == nil {
			return nil, notAValue(name)
		}
		params[name] = *value
	}
	return params, err
}

func notAValue(name string) error {
	return fmt.Errorf("the parameter %s must be text, a number, true or false, or a list of those", redact.Name(name))
}

// parseParams gives each value as one text, and null as nil.
func parseParams(raw []byte) (map[string]*string, error) {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if decoder.UseNumber(); decoder.Decode(&values) != nil {
		return nil, errors.New(`params must be an object, such as {"fps": 2}`)
	}
	params := map[string]*string{}
	for name, value := range values {
		if params[name] = nil; value == nil {
			continue
		}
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
				return nil, notAValue(name)
			}
		}
		params[name] = new(graphs.Value{Texts: parts}.Text())
	}
	return params, nil
}
