package scheduler

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// placer chooses where each node runs. A node with no device of its own:
//
//   - goes to a kind that its unit gains by, if there is one that works;
//   - else stays where its input lies, if it can, so that nothing is copied;
//   - and if it makes payloads of none, as a decoder does, goes where they are wanted later.
type placer struct {
	*devices
	steps  []*graphs.Step
	told   map[string]bool
	sites  map[*flowunit.Instance]site
	chosen map[*flowunit.Instance]site // by the graph, or for the sake of later nodes
}

func (d *devices) place(steps []*graphs.Step) (map[*flowunit.Instance]site, error) {
	p := &placer{devices: d, steps: steps, told: map[string]bool{}, chosen: map[*flowunit.Instance]site{}}
	for _, step := range steps {
		if _, done := p.chosen[step.Instance]; !done {
			at, err := p.named(step)
			if err != nil {
				return nil, &NodeError{step.Node, err}
			}
			p.chosen[step.Instance] = at
		}
	}
	if err := p.follow(); err != nil || !p.drawOrigins() {
		return p.sites, err
	}
	err := p.follow()
	return p.sites, err
}

// named returns the first of a node's own devices that works, or nothing if it leaves the choice.
func (p *placer) named(step *graphs.Step) (site, error) {
	var errs []error
	for _, name := range step.Device {
		if name == graphs.Auto {
			p.passOver(step, errs)
			return nil, nil
		}
		at, err := p.find(name, true)
		if err == nil {
			if at, err = p.opening(step, at); err == nil {
				p.passOver(step, errs)
				return at, nil
			}
		}
		errs = append(errs, err)
	}
	return nil, flowunit.Invalid(errors.Join(errs...))
}

// working returns those of some devices that a unit can run on here, or why there are none.
func working(step *graphs.Step, at site) (good site, err error) {
	for _, found := range at {
		if !slices.Contains(step.Devices, device.KindOf(found.Name)) {
			err = fmt.Errorf("unit %s has no implementation for %s", step.Spec.Name, found.Name)
		} else if problem := step.CheckDevice(found.Name); problem != nil {
			err = fmt.Errorf("unit %s cannot run on %s: %w", step.Spec.Name, found.Name, problem)
		} else {
			good = append(good, found)
		}
	}
	if good != nil {
		err = nil
	}
	return good, err
}

// opening is working for devices that may not be open yet. One that will not open, such as a GPU that others have filled, is left out.
func (p *placer) opening(step *graphs.Step, at site) (good site, err error) {
	if at, err = working(step, at); err != nil {
		return nil, err
	}
	var errs []error
	for i := range at {
		if _, err := p.open(at[i : i+1]); err != nil {
			errs = append(errs, err)
		} else {
			good = append(good, at[i])
		}
	}
	if good != nil || len(step.Device) == 0 {
		p.passOver(step, errs)
	}
	if good == nil {
		return nil, errors.Join(errs...)
	}
	return good, nil
}

func (p *placer) passOver(step *graphs.Step, errs []error) {
	for _, err := range errs {
		if !p.told[err.Error()] {
			p.told[err.Error()] = true
			p.log.Warn("passing over a device", "node", step.Node, "cause", err.Error())
		}
	}
}

// follow places every node, producers first.
func (p *placer) follow() error {
	p.sites = map[*flowunit.Instance]site{}
	lies := map[graphs.Output]site{}
	for _, step := range p.steps {
		at := p.sites[step.Instance]
		if at == nil {
			if at = p.chosen[step.Instance]; at == nil {
				var err error
				if at, err = p.auto(step, lies); err != nil {
					return &NodeError{step.Node, err}
				}
			}
			p.sites[step.Instance] = at
		}
		for i, port := range step.Outputs {
			lies[graphs.Output{From: step, Port: i}] = at
			for j, in := range step.Inputs {
				if port.Like == in.Name && in.Device == flowunit.AnyDevice {
					lies[graphs.Output{From: step, Port: i}] = lies[step.Links[j].Output]
				}
			}
		}
	}
	return nil
}

func carriesPayloads(t reflect.Type) bool { return t.Implements(reflect.TypeFor[device.Payload]()) }

func (p *placer) auto(step *graphs.Step, lies map[graphs.Output]site) (site, error) {
	var input site
	for i, link := range step.Links {
		if at := lies[link.Output]; input == nil && step.Inputs[i].Device == "" && carriesPayloads(link.Type()) && at.hasMemory() {
			input, _ = working(step, at)
		}
	}
	onCPU := slices.Contains(step.Devices, device.CPU)
	kinds := step.Gains
	if !onCPU {
		kinds = slices.Concat(kinds, step.Devices)
	}
	if input != nil && (len(kinds) == 0 || slices.Contains(kinds, input.kind())) {
		return input, nil
	}
	var errs []error
	for _, kind := range kinds {
		var at site
		err := step.CheckKind(kind) // first, since finding a kind may start its driver
		if err == nil {
			at, err = p.find(string(kind), false)
		}
		if err == nil {
			if at, err = p.opening(step, at); err == nil {
				return at, nil
			}
		}
		p.log.Debug("passing over a kind of device", "node", step.Node, "cause", err.Error())
		errs = append(errs, err)
	}
	switch {
	case input != nil:
		return input, nil
	case onCPU:
		return p.find(string(device.CPU), false)
	}
	return nil, errors.Join(errs...)
}

// drawOrigins moves the nodes that make payloads of none to a device that a later node is on, and reports whether any moved.
func (p *placer) drawOrigins() (moved bool) {
	wanted := map[*graphs.Step]site{}
	for _, step := range slices.Backward(p.steps) {
		at, origin := wanted[step], slices.ContainsFunc(step.Outputs, func(port flowunit.Port) bool { return carriesPayloads(port.Type) })
		if own := p.sites[step.Instance]; own.hasMemory() {
			at = own
		}
		for i, link := range step.Links {
			if origin = origin && !carriesPayloads(link.Type()); at != nil && carriesPayloads(link.Type()) && p.couldTake(step, i, at) {
				wanted[link.From] = at
			}
		}
		if origin && at != nil && p.chosen[step.Instance] == nil && p.sites[step.Instance].kind() == device.CPU {
			p.chosen[step.Instance], _ = working(step, at)
			moved = moved || p.chosen[step.Instance] != nil
		}
	}
	return moved
}

// couldTake reports whether a payload that lies at a site would stay there on its way through an input.
func (p *placer) couldTake(step *graphs.Step, input int, at site) bool {
	switch asked := step.Inputs[input].Device; {
	case asked != "":
		return asked == flowunit.AnyDevice || asked == at.kind()
	case p.chosen[step.Instance] != nil:
		return p.chosen[step.Instance].kind() == at.kind()
	}
	good, _ := working(step, at)
	return good != nil
}
