package control_test

import (
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestBranchesOfASwitchMergeInOrder(t *testing.T) {
	g := fed(t, `
nodes:
  gate: {unit: switch, with: {if: 'value in [2, 3]'}}
  all: {unit: log}
edges:
  - feed -> gate
  - gate.yes -> all
  - {from: gate.no, to: all}`, 1, 2, 3, 4)
	gives(t, g, map[string]string{"gate.yes": "[2 3]", "gate.no": "[1 4]", "all": "[1 2 3 4]"})
}

func TestTheFirstCaseThatHoldsWins(t *testing.T) {
	g := fed(t, `
nodes:
  size:
    unit: switch
    with:
      cases:
        - large = value >= 100
        - medium = value >= max(1, 10)
  lone: {unit: switch, with: {cases: 'some = value in [5, 50]'}}
edges: [feed -> size, feed -> lone]`, 500, 5, 50, 100)
	gives(t, g, map[string]string{"size.large": "[500 100]", "size.medium": "[50]", "size.else": "[5]", "lone.some": "[5 50]", "lone.else": "[500 100]"})
}

type numbering struct {
	In  flowunit.In[*media.Frame]
	Out flowunit.Out[int64]
}

func (n *numbering) Process(item flowunit.Item) error {
	n.Out.Put(item, item.Stamp().Frame+int64(n.In.Get(item).Width))
	return nil
}

func TestFramesTravelWithTheItem(t *testing.T) {
	g := videotest.Decoding(0, videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 4"))
	videotest.Find(g, nil, media.Object{Label: "cat"})
	g.Add("gate", "switch").With("if", `count("cat") == frame`)
	g.AddValue("yes", flowunit.Spec{}, &numbering{})
	g.AddValue("no", flowunit.Spec{}, &numbering{})
	g.Connect("find -> gate", "decode -> gate", "gate.yes_frames -> yes", "gate.no_frames -> no")
	gives(t, g, map[string]string{"yes": "[129]", "no": "[128 130 131]"})
}
