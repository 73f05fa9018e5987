package metrics_test

import (
	"testing"

	"github.com/frameloom/frameloom/internal/metrics"
)

func TestCounterIsSharedByName(t *testing.T) {
	set := metrics.New()
	first, _ := set.Counter("things_total", "Things.", "source")
	if again, err := set.Counter("things_total", "Things.", "source"); err != nil || again != first {
		t.Errorf("the same counter again: %v", err)
	}
	if _, err := set.Counter("things_total", "Things.", "other"); err == nil {
		t.Error("other labels were accepted")
	}
	if other, err := metrics.New().Counter("things_total", "Things.", "source"); err != nil || other == first {
		t.Errorf("another set's counter: %v", err)
	}
}
