package modelfiles

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/frameloom/frameloom/internal/textfile"
	"github.com/frameloom/frameloom/internal/yamltext"
)

// ParseNames reads a list, or a mapping from numbers, in YAML. Python prints its own that way too.
func ParseNames(text []byte) ([]string, error) {
	var list []string
	if yamltext.Decode(text, &list) == nil {
		return list, nil
	}
	var numbered map[string]string
	if err := yamltext.Decode(text, &numbered); err != nil {
		return nil, err
	}
	byNumber := make(map[int]string, len(numbered))
	for key, name := range numbered {
		number, err := strconv.Atoi(key)
		if err != nil {
			return nil, fmt.Errorf("%q is not the number of a class", key)
		}
		byNumber[number] = name
	}
	return namesByNumber(byNumber)
}

func namesByNumber(byNumber map[int]string) (list []string, err error) {
	for class := range len(byNumber) {
		name, ok := byNumber[class]
		if !ok {
			return nil, fmt.Errorf("class %d has no name", class)
		}
		list = append(list, name)
	}
	return list, nil
}

// ReadLabels reads a file of names for a model with that many classes, or 0 if that is not known.
func ReadLabels(path string, classes int) ([]string, error) {
	text, err := textfile.Read(path, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("labels %w", err)
	}
	var list []string
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		var dataset struct {
			Names yaml.RawMessage `yaml:"names"` // as in a YOLO data set's description
		}
		if yamltext.Decode(text, &dataset) == nil && dataset.Names != nil {
			text = dataset.Names
		}
		list, err = ParseNames(text)
	} else {
		list, err = parseLines(string(text), classes)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("labels %s: %w", path, err)
	case len(list) == 0:
		return nil, fmt.Errorf("labels %s: it holds no names", path)
	case classes > 0 && len(list) != classes:
		return nil, fmt.Errorf("labels %s: it has %d names, one a line, but the model has %d classes", path, len(list), classes)
	}
	return list, nil
}

var numberedLine = regexp.MustCompile(`^(\d+)[\s:,.;]+(.+)$`)

func parseLines(text string, classes int) ([]string, error) {
	var list, unnumbered []string
	first, gap := 0, false
	for line := range strings.Lines(strings.TrimSpace(text)) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "# ") {
			gap = gap || line == ""
			continue
		}
		if match := numberedLine.FindStringSubmatch(line); match != nil {
			number, _ := strconv.Atoi(match[1])
			if len(list) == 0 {
				first = number
			}
			if first <= 1 && number == first+len(list) {
				unnumbered = append(unnumbered, match[2])
			}
		}
		list = append(list, line)
	}
	if len(unnumbered) == len(list) {
		return unnumbered, nil
	}
	if gap && classes == 0 {
		return nil, errors.New("an empty line may or may not stand for a class, and the model does not say how many it has; remove or fill it")
	}
	return list, nil
}
