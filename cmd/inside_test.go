package cmd

import (
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

type everything struct {
	In      flowunit.In[any]          `device:"any"`
	Frames  flowunit.In[*media.Frame] `optional:"true" device:"cpu"`
	Yes     flowunit.Out[any]         `like:"in" branch:"good"`
	Terms   flowunit.Ins[[]float32]   `entry:"sum"`
	Timeout time.Duration             `option:"timeout" min:"0.5" max:"60" default:"2s" per_stream:"true" help:"How long."`
}

func (*everything) Process(flowunit.Item) error { return nil }
func (u *everything) Entries() []flowunit.EntryPoint {
	return []flowunit.EntryPoint{{Name: "sum", When: stream.Require("terms0", 2), Handler: u}}
}

func TestAUnitIsDescribedInFull(t *testing.T) {
	unit, err := flowunit.Adopt(flowunit.Spec{Name: "all", Kind: flowunit.Condition, Devices: []device.Kind{"gpu", "cpu"}, SeesErrors: true}, &everything{})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	describeUnit(&text, &unit.Definition)
	const want = `## all

- Kind: 2 entry points; sees failed items
- Devices: gpu, cpu
- Its own entry point: condition
  - Input 'in': anything; left on its device
  - Input 'frames': frame ('*media.Frame'); optional; moved to the cpu
  - Output 'yes': the type of the input 'in'; in the branch 'good'
- Entry point 'sum': map sink
  - When: 'require(terms0, 2)'
  - Inputs 'terms0', 'terms1', ...: number list ('[]float32'); as many as the graph connects
- Option 'timeout' (duration; from 500ms to 1m0s; default '2s'; each stream may have its own): How long.

`
	if got := strings.ReplaceAll(text.String(), "`", "'"); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestOnlyWorkWithAnEndHasAPercentage(t *testing.T) {
	stats := scheduler.Stats{Streams: 4, Finished: 3}
	for want, tally := range map[string]*tally{" 75%  3 of 4 sources": {}, "a second; 1 stream open, 3 ended": {endless: true}} {
		if bar := tally.bar(stats); !strings.Contains(bar, want) || strings.Contains(bar, "%") == tally.endless {
			t.Errorf("got %q, want %q", bar, want)
		}
	}
}
