// Package control has the units that steer items of any type: filter, switch, sample and log.
// None of them reads a payload's memory, so none causes a copy between devices.
package control

import (
	"errors"
	"fmt"

	"github.com/frameloom/frameloom/drivers/control/expression"
	"github.com/frameloom/frameloom/flowunit"
)

func init() {
	flowunit.Register[filter](flowunit.Spec{
		Name: "filter", Kind: flowunit.Map, Concurrent: true,
		Help: "Passes on the items of which an expression is true, or only some of each item's objects or events.",
	})
}

type filter struct {
	In  flowunit.In[any]  `device:"any"`
	Out flowunit.Out[any] `like:"in"`

	If      string `option:"if" help:"What must be true of an item, such as count(\"person\") > 0. It sees only the objects or events that are kept."`
	Objects string `option:"objects" help:"What must be true of an object for it to be kept, such as score > 0.5. An item passes even if none is left."`
	Events  string `option:"events" help:"The same for an event, such as kind == \"cross\" and label == \"car\"."`

	test   *expression.Test
	events *expression.EventChoice
	choice *expression.Choice
}

func (u *filter) Validate() (err error) {
	if u.If == "" && u.Objects == "" && u.Events == "" {
		return errors.New("filter needs the option if, objects or events")
	}
	if u.Objects != "" && u.Events != "" {
		return errors.New("filter takes either the option objects or the option events, which can ask about an event's object too")
	}
	if u.Events != "" {
		if u.events, err = expression.NewEventChoice(u.Events); err != nil {
			return fmt.Errorf("option events, %w", err)
		}
	}
	if u.Objects != "" {
		if u.choice, err = expression.NewChoice(u.Objects); err != nil {
			return fmt.Errorf("option objects, %w", err)
		}
	}
	if u.If != "" {
		if u.test, err = expression.NewTest(u.If); err != nil {
			return fmt.Errorf("option if, %w", err)
		}
	}
	return nil
}

func (u *filter) Process(item flowunit.Item) (err error) {
	value, holds := u.In.Get(item), true
	if u.choice != nil {
		value, err = u.choice.Choose(item.Source().Name, item.Stamp(), value)
	} else if u.events != nil {
		value, err = u.events.Choose(item.Source().Name, item.Stamp(), value)
	}
	if u.test != nil && err == nil {
		holds, err = u.test.Holds(item.Source().Name, item.Stamp(), value)
	}
	switch {
	case err != nil:
		return escalate(err)
	case !holds:
		item.Skip()
	case u.choice != nil || u.events != nil:
		u.Out.Put(item, value)
	default:
		u.Out.Forward(item, u.In)
	}
	return nil
}

// escalate ends the stream for an error that every later item would repeat.
func escalate(err error) error {
	if errors.Is(err, expression.ErrInput) {
		return flowunit.Fatal(err)
	}
	return err
}
