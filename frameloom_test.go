package frameloom_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func counting(t *testing.T) *graphs.Plan {
	t.Helper()
	var graph graphs.Graph
	graph.Add("numbers", "count").With("to", math.MaxInt)
	plan, err := graph.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestObserveChecksTheOutput(t *testing.T) {
	for output, want := range map[string]string{
		"number":      `did you mean "numbers"?`,
		"numbers.oot": `did you mean "out"?`,
		"numbers.out": "gives int, not string",
	} {
		if err := frameloom.Observe(counting(t), output, frameloom.Observer[string]{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", output, err, want)
		}
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	plan := counting(t)
	if err := frameloom.Observe(plan, "numbers", frameloom.Observer[any]{Item: func(flowunit.Item, any) { cancel() }}); err != nil {
		t.Fatal(err)
	}
	for _, plan := range []*graphs.Plan{plan, counting(t)} { // the second is cancelled before it starts
		if err := frameloom.Run(ctx, plan); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}
