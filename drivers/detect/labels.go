package detect

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/internal/textfile"
	"github.com/frameloom/frameloom/internal/yamltext"
)

// names are a model's classes, by number.
type names []string

const unnamed = "class_"

var coco = names(strings.Split("person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,"+
	"fire hydrant,stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,"+
	"umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,"+
	"surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,"+
	"carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,"+
	"keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush", ","))

func (n names) of(class int) string {
	if class >= 0 && class < len(n) {
		return n[class]
	}
	return unnamed + strconv.Itoa(class)
}

// find returns the classes that have the wanted names, or nil if none are wanted.
func (n names) find(wanted []string, classes int) (map[int]bool, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	found := map[int]bool{}
	for _, name := range wanted {
		known := false
		for class, label := range n {
			if strings.EqualFold(label, strings.TrimSpace(name)) {
				found[class], known = true, true
			}
		}
		class, err := strconv.Atoi(strings.TrimPrefix(name, unnamed))
		switch {
		case known:
		case n != nil:
			return nil, fmt.Errorf("the model has no class %q%s (frameloom models show lists them)", name, suggest.Hint(name, n))
		case err == nil && name == n.of(class) && class >= 0 && (classes == 0 || class < classes):
			found[class] = true
		default:
			return nil, fmt.Errorf("the model has no class %q: it does not name its classes, so they are class_0, class_1 and so on, unless a labels file names them", name)
		}
	}
	return found, nil
}

// parseNames reads a list, or a mapping from numbers, in YAML. Python prints its own that way too.
func parseNames(text []byte) (names, error) {
	var list names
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

func namesByNumber(byNumber map[int]string) (list names, err error) {
	for class := range len(byNumber) {
		name, ok := byNumber[class]
		if !ok {
			return nil, fmt.Errorf("class %d has no name", class)
		}
		list = append(list, name)
	}
	return list, nil
}

// readLabels reads a file of names for a model with that many classes, or 0 if that is not known.
func readLabels(path string, classes int) (names, error) {
	text, err := textfile.Read(path, maxTextFile)
	if err != nil {
		return nil, fmt.Errorf("labels %w", err)
	}
	var list names
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		var dataset struct {
			Names yaml.RawMessage `yaml:"names"` // as in a YOLO data set's description
		}
		if yamltext.Decode(text, &dataset) == nil && dataset.Names != nil {
			text = dataset.Names
		}
		list, err = parseNames(text)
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

func parseLines(text string, classes int) (names, error) {
	var list, unnumbered names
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
