package graphs

import (
	"reflect"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
)

// site is what is known of a device before an engine has chosen: its name, its
// kind, or the kinds that auto chooses from, parted by siteChoice. Equal sites are one device.
type site string

const (
	anySite    site = "" // of an input that leaves its payload where it is
	hostSite        = site(device.CPU)
	siteChoice      = " or "
)

func (s site) open() bool { return strings.Contains(string(s), siteChoice) }

func (s site) String() string {
	if s.open() {
		return "auto (" + string(s) + ")"
	}
	return string(s)
}

func (s site) mayBe(other site) bool {
	for a := range strings.SplitSeq(string(s), siteChoice) {
		for b := range strings.SplitSeq(string(other), siteChoice) {
			if a == b || a == string(device.KindOf(b)) || b == string(device.KindOf(a)) {
				return true
			}
		}
	}
	return false
}

func nodeSite(step *Step) site {
	if len(step.Device) > 0 && !slices.Contains(step.Device, Auto) {
		return site(strings.Join(step.Device, siteChoice))
	}
	var kinds []string
	for _, kind := range slices.Sorted(slices.Values(step.Devices)) {
		kinds = append(kinds, string(kind))
	}
	return site(strings.Join(kinds, siteChoice))
}

func inputSite(step *Step, input int) site {
	switch own, asked := nodeSite(step), step.Inputs[input].Device; {
	case asked == flowunit.AnyDevice:
		return anySite
	case asked == "" || !own.open() && asked == device.KindOf(string(own)):
		return own
	default:
		return site(asked)
	}
}

// holding is where an output's payloads already lie: all of them, and some of them.
type holding struct{ always, sometimes []site }

// either is the holding of payloads that come from h or from other.
func (h holding) either(other holding) holding {
	return holding{
		always:    slices.DeleteFunc(slices.Clone(h.always), func(s site) bool { return !slices.Contains(other.always, s) }),
		sometimes: slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.sometimes, other.sometimes)))),
	}
}

func heldAt(s site) holding { return holding{[]site{s}, []site{s}} }

type whereabouts map[Output]holding

// follow notes where a step's results lie: on its device, unless it passes on what it was given.
func (w whereabouts) follow(step *Step) {
	for o, port := range step.Outputs {
		held := heldAt(nodeSite(step))
		for i, link := range step.Links {
			given, target := w[link.Output], inputSite(step, i)
			switch like := port.Like == step.Inputs[i].Name; {
			case like && target == anySite:
				held = given
			case like: // a payload that is passed on is still where it was as well
				held = heldAt(target)
				held.sometimes = held.either(given).sometimes
			case target == anySite && (step.Role == Merge || port.Like == "" && link.Type() == port.Type):
				held = held.either(given)
			}
		}
		w[Output{step, o}] = held
	}
}

type copying int

const (
	noCopy copying = iota
	possibleCopy
	certainCopy
)

// copying says, also in words, whether an output's values are copied on their way to a site.
func (w whereabouts) copying(from Output, to site) (copying, string) {
	held, t := w[from], from.Type()
	payload := t.Implements(reflect.TypeFor[device.Payload]())
	switch {
	case to == anySite || slices.Contains(held.always, to) || !payload && t.Kind() != reflect.Interface:
		return noCopy, ""
	case payload && !slices.ContainsFunc(held.sometimes, to.mayBe):
		return certainCopy, "copy to " + to.String()
	case to.open() || slices.ContainsFunc(held.sometimes, site.open):
		return possibleCopy, "may copy: auto decides"
	}
	return possibleCopy, "may copy to " + to.String()
}
