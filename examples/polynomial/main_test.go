package main

import (
	"errors"
	"testing"

	"github.com/frameloom/frameloom/scheduler"
)

func Example() {
	main()
	// Output: 38
}

func TestOtherInputs(t *testing.T) {
	if y, err := evaluate(t.Context(), map[string]int{"a": 2, "b": -3, "c": 7, "x": 10}); y != 177 || err != nil {
		t.Errorf("got %d, %v", y, err)
	}
	if _, err := evaluate(t.Context(), map[string]int{"a": 2, "x": 10}); !errors.Is(err, scheduler.ErrSurplus) {
		t.Errorf("without b and c, got %v", err)
	}
}
