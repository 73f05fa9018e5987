package control

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/drivers/control/expression"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[switcher](flowunit.Spec{
		Name: "switch", Kind: flowunit.Condition, Concurrent: true,
		Help: "Sends each item down one branch: yes or no, or the first of its cases that is true, or else. " +
			"If frames is connected, the item's frame goes with it, to the port BRANCH_frames.",
	})
}

const (
	maxCases     = 64
	framesSuffix = "_frames"
	fallThrough  = "else"
)

type switcher struct {
	In       flowunit.In[any]            `device:"any"`
	Frames   flowunit.In[*media.Frame]   `device:"any" optional:"true"`
	Branches flowunit.Outs[any]          `port:"branch" like:"in"`
	Beside   flowunit.Outs[*media.Frame] `port:"branch_frames" like:"frames"`

	If    string     `option:"if" help:"An expression, such as count(\"person\") > 0, for the branches yes and no."`
	Cases []caseText `option:"cases" help:"Instead of if: up to 64 branches, each as NAME = EXPRESSION. What fits none goes to else."`

	tests []*expression.Test
	names []string // one more than the tests
}

// caseText is a case as it was typed.
type caseText string

// Locate keeps one case from being read as a list and split at its commas, as paths are kept.
func (c caseText) Locate(string) string { return string(c) }

var caseForm = regexp.MustCompile(`(?s)^\s*([\pL\pN_][\pL\pN\pM_-]*)\s*=([^=].*)$`)

func (u *switcher) Validate() error {
	u.tests, u.names = nil, nil
	switch {
	case (u.If == "") == (len(u.Cases) == 0):
		return errors.New("switch needs either the option if or the option cases")
	case len(u.Cases) > maxCases:
		return fmt.Errorf("a switch may have %d cases, but this has %d", maxCases, len(u.Cases))
	case u.If != "":
		test, err := expression.NewTest(u.If)
		if err != nil {
			return fmt.Errorf("option if, %w", err)
		}
		u.tests, u.names = []*expression.Test{test}, []string{"yes", "no"}
		return nil
	}
	for _, text := range u.Cases {
		if err := u.addCase(string(text)); err != nil {
			return err
		}
	}
	u.names = append(u.names, fallThrough)
	return nil
}

func (u *switcher) addCase(text string) error {
	found := caseForm.FindStringSubmatch(text)
	if found == nil {
		return fmt.Errorf("the case %.60q must have the form NAME = EXPRESSION", text)
	}
	name := found[1]
	switch {
	case slices.Contains(u.names, name):
		return fmt.Errorf("there is already a case %q", name)
	case slices.Contains([]string{fallThrough, "in", "frames"}, name) || strings.HasSuffix(name, framesSuffix):
		return fmt.Errorf("a case cannot be called %q: else, in, frames and names that end in %s are the switch's own ports", name, framesSuffix)
	}
	test, err := expression.NewTest(strings.TrimSpace(found[2]))
	if err != nil {
		return fmt.Errorf("case %s, %w", name, err)
	}
	u.tests, u.names = append(u.tests, test), append(u.names, name)
	return nil
}

func (u *switcher) PortNames(field string) (names []string) {
	for _, name := range u.names {
		names = append(names, name+strings.TrimPrefix(field, "branch"))
	}
	return names
}

func (u *switcher) Process(item flowunit.Item) error {
	branch := 0
	for ; branch < len(u.tests); branch++ {
		if holds, err := u.tests[branch].Holds(item.Source().Name, item.Stamp(), u.In.Get(item)); err != nil {
			return escalate(err)
		} else if holds {
			break
		}
	}
	u.Branches[branch].Forward(item, u.In)
	if u.Frames.Connected() {
		u.Beside[branch].Forward(item, u.Frames)
	} else {
		u.Beside[branch].Put(item, new(media.Frame)) // a branch owes a result on each of its ports
	}
	return nil
}
