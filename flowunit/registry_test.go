package flowunit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/flowunit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type relay struct{ In flowunit.In[int] }

func (relay) Process(flowunit.Item) error { return nil }

func TestWrongDeclarations(t *testing.T) {
	for want, test := range map[string]struct {
		kind flowunit.Kind
		unit any
	}{
		"not a pointer":    {flowunit.Map, relay{}},
		"is a struct":      {flowunit.Map, new(int)},
		"unknown kind":     {"mapp", &relay{}},
		"needs a Process":  {flowunit.Map, &struct{}{}},
		"needs a Start":    {flowunit.Stream, &relay{}},
		"a source needs":   {flowunit.Source, &relay{}},
		"only a source":    {flowunit.Map, &struct{ flowunit.Processor }{}},
		"must be exported": {flowunit.Map, &struct{ in flowunit.In[int] }{in: flowunit.In[int]{}}},
		`already a port "in"`: {flowunit.Map, &struct {
			relay
			Other flowunit.In[int] `port:"in"`
		}{}},
		"cannot be a uint8": {flowunit.Map, &struct {
			N uint8 `option:"n"`
		}{}},
		"at least 1": {flowunit.Map, &struct {
			N int `option:"n" min:"1" default:"0"`
		}{}},
	} {
		if _, err := flowunit.Adopt(flowunit.Spec{Name: "u", Kind: test.kind}, test.unit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRegistry(t *testing.T) {
	def, err := flowunit.Lookup("scale")
	if err != nil || !slices.Contains(flowunit.Registered(), def) {
		t.Fatal(err)
	}
	if a, b := def.New().Unit.(*scale), def.New().Unit.(*scale); a == b || a.By != 2 {
		t.Errorf("nodes share an instance, or lack defaults: %+v", a)
	}
	if _, err := flowunit.Lookup("scael"); err == nil || !strings.Contains(err.Error(), `did you mean "scale"?`) {
		t.Errorf("got %v", err)
	}
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "name is taken") {
			t.Errorf("got %s", got)
		}
	}()
	flowunit.Register[relay](flowunit.Spec{Name: "scale", Kind: flowunit.Map})
}
