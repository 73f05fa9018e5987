package describe

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/scores"
	"github.com/frameloom/frameloom/media"
)

type segment struct {
	Frames  flowunit.In[*media.Frame]
	Map     flowunit.Out[*media.ClassMap]
	Objects flowunit.Out[*media.Objects]
	ModelOptions
	LabelOptions
	Least float64 `option:"least" default:"0.001" min:"0" max:"1" help:"The share of the picture that a class must cover to be an object."`
}

func (s *segment) Compose() *graphs.Graph {
	j := job{task: segmenting, options: s.ModelOptions, resize: stretch, labels: s.Labels}
	var g graphs.Graph
	g.AddValue("tensor", flowunit.Spec{Concurrent: true}, &picture{user: user{job: j}})
	j.addInfer(&g)
	g.AddValue("classes", flowunit.Spec{Concurrent: true}, &classes{user: user{job: j}, least: s.Least})
	g.Connect("input -> tensor -> infer -> classes", "input -> classes", "classes.map -> output.map", "classes.objects -> output.objects")
	return &g
}

type picture struct {
	Frames  flowunit.In[*media.Frame]
	Tensors flowunit.Out[*media.Tensors]
	user
}

func (u *picture) Process(item flowunit.Item) error {
	frame := u.Frames.Get(item)
	return u.put(item, u.Tensors, frame, whole(frame))
}

type classes struct {
	Frames  flowunit.In[*media.Frame] `device:"any"` // only for their size
	Tensors flowunit.In[*media.Tensors]
	Map     flowunit.Out[*media.ClassMap]
	Objects flowunit.Out[*media.Objects]
	user

	least      float64
	background int
}

func (u *classes) Open(node *flowunit.Node) error {
	if err := u.user.Open(node); err != nil {
		return err
	}
	u.background = slices.IndexFunc(u.names, func(name string) bool {
		return slices.Contains([]string{"background", "unlabeled", "unlabelled", "class_0"}, strings.ToLower(strings.Trim(name, "_")))
	})
	node.DependsOn(fmt.Sprint(u.least))
	return nil
}

// region is where a class lies in a map.
type region struct {
	box           image.Rectangle
	cells, scored int
	score         float32 // the sum over the cells that were scored
}

// scoreEvery is how many of a class's cells one stands for in its score: softmax on all would cost as much as a small model.
const scoreEvery = 32

func (u *classes) Process(item flowunit.Item) error {
	output := u.Tensors.Get(item).List[u.output]
	values := media.Values[float32](output)
	m := &media.ClassMap{Width: output.Shape[3], Height: output.Shape[2], Names: u.names, Background: u.background}
	cellStep, classStep := 1, m.Width*m.Height
	if u.classesLast() {
		m.Width, m.Height, cellStep, classStep = output.Shape[2], output.Shape[1], u.values, 1
	}
	m.Cells = make([]uint16, m.Width*m.Height)
	regions, cell := make([]region, u.values), make([]float32, u.values)
	best := 0
	for i := range m.Cells {
		own := values[i*cellStep:][:(u.values-1)*classStep+1]
		best = greatest(own, classStep, best)
		m.Cells[i] = uint16(best)
		r := &regions[best]
		if r.cells%scoreEvery == 0 {
			for class := range cell {
				cell[class] = own[class*classStep]
			}
			_, score, ok := scores.Auto.Best(cell)
			if !ok {
				return errors.New("the model gave NaN or infinity")
			}
			r.score, r.scored = r.score+score, r.scored+1
		}
		if r.cells++; best != u.background {
			r.box = r.box.Union(image.Rect(0, 0, 1, 1).Add(image.Pt(i%m.Width, i/m.Width)))
		}
	}
	u.Map.Put(item, m)
	u.Objects.Put(item, u.objects(m, regions, u.Frames.Get(item)))
	return nil
}

// greatest returns which of every step'th value is the greatest. A good guess, such as the neighbour's, spares the CPU wrong turns.
func greatest(values []float32, step, guess int) int {
	top := values[guess*step]
	for i := 0; i < len(values); i += step {
		if values[i] > top {
			guess, top = i/step, values[i]
		}
	}
	return guess
}

func (u *classes) objects(m *media.ClassMap, regions []region, frame *media.Frame) *media.Objects {
	objects := &media.Objects{}
	objects.Width, objects.Height = frame.Upright()
	x, y := float32(objects.Width)/float32(m.Width), float32(objects.Height)/float32(m.Height)
	for class, r := range regions {
		if !r.box.Empty() && float64(r.cells) >= u.least*float64(len(m.Cells)) {
			box := media.Box{Left: x * float32(r.box.Min.X), Top: y * float32(r.box.Min.Y), Width: x * float32(r.box.Dx()), Height: y * float32(r.box.Dy())}
			objects.List = append(objects.List, media.Object{Label: u.names[class], Class: class, Score: r.score / float32(r.scored), Box: box})
		}
	}
	slices.SortStableFunc(objects.List, func(a, b media.Object) int { return cmp.Compare(b.Score, a.Score) })
	return objects
}
