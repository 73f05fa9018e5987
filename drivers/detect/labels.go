package detect

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/internal/suggest"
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

// among returns the names of the wanted classes, or of all if that is nil.
func (n names) among(wanted map[int]bool, classes int) (labels []string) {
	for class := range classes {
		if wanted == nil || wanted[class] {
			labels = append(labels, n.of(class))
		}
	}
	return labels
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
