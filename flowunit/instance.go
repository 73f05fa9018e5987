package flowunit

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/stream"
)

// Instance is one node's value of a unit.
type Instance struct {
	// Definition is the node's own: [Instance.Shape] settles its ports.
	Definition
	// Unit is the pointer to the author's struct.
	Unit any
	// Undeclared has the names of the options that an [OptionTaker] has taken.
	Undeclared []Option

	value reflect.Value
	given map[string]string
	node  *Node
}

func (in *Instance) field(index []int) any {
	return in.value.Elem().FieldByIndex(index).Addr().Interface()
}

func (in *Instance) option(name string) (*Option, error) {
	names := make([]string, len(in.Options))
	for i := range in.Options {
		if names[i] = in.Options[i].Name; names[i] == name {
			return &in.Options[i], nil
		}
	}
	return nil, fmt.Errorf("unit %s has no option %q%s", in.Name, name, suggest.Hint(name, names))
}

// Set gives an option its value: one text, or a list of them.
func (in *Instance) Set(name string, texts []Text, list bool) error {
	if in.given == nil {
		in.given = map[string]string{}
	}
	option, err := in.option(name)
	if taker, ok := in.Unit.(OptionTaker); ok && err != nil {
		taker.TakeOption(name, texts, list)
		values := make([]string, len(texts))
		for i, text := range texts {
			values[i] = text.Value
		}
		in.Undeclared, in.given[name] = append(in.Undeclared, Option{Name: name}), strings.Join(values, ",")
		return nil
	} else if err != nil {
		return err
	}
	if err := option.set(in.value, texts, list); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	in.given[name] = option.text(in.value)
	return nil
}

// Given returns the value that Set last gave an option, as one text that means the same.
func (in *Instance) Given(name string) string { return in.given[name] }

// CheckPerStream says why a stream cannot have a text as its own value of an option.
func (in *Instance) CheckPerStream(name, text string) error {
	option, err := in.option(name)
	if err != nil {
		return err
	}
	if !option.PerStream {
		return fmt.Errorf("the option %s of unit %s is the same for all streams", name, in.Name)
	}
	if err := option.assign(reflect.New(option.Type).Elem(), []Text{{Value: text}}, false); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	return nil
}

// Get returns the value of an option of this unit.
func (in *Instance) Get(option Option) any {
	return in.value.Elem().FieldByIndex(option.field).Interface()
}

// Settings describes everything that decides the open node's results.
func (in *Instance) Settings() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %q", in.Name, in.node.facts)
	for _, option := range in.Options {
		if !option.spelling {
			fmt.Fprintf(&text, " %s=%#v", option.Name, in.Get(option))
		}
	}
	return text.String()
}

// Opened reports whether Open has been called.
func (in *Instance) Opened() bool { return in.node != nil }

// Open calls the unit's open hook, once. Call Close whatever it returns.
func (in *Instance) Open(node *Node) error {
	served := node.Tuning.Endless
	in.node, node.instance, node.Tuning = node, in, in.Tuning
	node.Tuning.Endless = node.Tuning.Endless || served
	if opener, ok := in.Unit.(Opener); ok {
		return in.guard(func() error { return opener.Open(node) })
	}
	return nil
}

// CheckKind lets a unit refuse all devices of a kind that it gains by.
func (in *Instance) CheckKind(kind device.Kind) error {
	if checker, ok := in.Unit.(DeviceChecker); ok && slices.Contains(in.Gains, kind) {
		return checker.CheckDevice(string(kind))
	}
	return nil
}

// CheckDevice lets a unit refuse a device.
func (in *Instance) CheckDevice(name string) error {
	if name == string(device.CPU) {
		return nil
	}
	if checker, ok := in.Unit.(DeviceChecker); ok {
		if err := checker.CheckDevice(name); err != nil {
			return err
		}
	}
	if in.Launches {
		return device.CheckKernels(name)
	}
	return nil
}

// CheckStream lets an open unit refuse a stream.
func (in *Instance) CheckStream(s *stream.Stream) error {
	if checker, ok := in.Unit.(StreamChecker); ok {
		return in.guard(func() error { return checker.CheckStream(s) })
	}
	return nil
}

// Reset calls the unit's reset hook.
func (in *Instance) Reset() error {
	resetter, ok := in.Unit.(Resetter)
	if !ok {
		return fmt.Errorf("unit %s has no reset hook", in.Name)
	}
	return in.guard(resetter.Reset)
}

// Plan returns the streams that an open sink already has: none, unless it is a [Planner].
func (in *Instance) Plan(plan Plan) (have []*stream.Stream, err error) {
	if planner, ok := in.Unit.(Planner); ok {
		err = in.guard(func() (err error) {
			have, err = planner.Plan(plan)
			return err
		})
	}
	return have, err
}

// Close calls the unit's close hook and gives back what the node shares.
func (in *Instance) Close() error {
	var errs []error
	if closer, ok := in.Unit.(io.Closer); ok {
		errs = append(errs, in.guard(closer.Close))
	}
	for _, release := range slices.Backward(in.node.releases) {
		errs = append(errs, in.guard(release))
	}
	in.node.releases = nil
	return errors.Join(errs...)
}

// guard runs the unit's code, turning a panic into a fatal error.
func (in *Instance) guard(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			in.node.Log.Error("panic", "node", in.node.Name, "value", value, "stack", string(debug.Stack()))
			if cause, ok := value.(error); ok {
				err = Fatal(fmt.Errorf("panic: %w", cause))
			} else {
				err = Fatal(fmt.Errorf("panic: %v", value))
			}
		}
	}()
	return call()
}
