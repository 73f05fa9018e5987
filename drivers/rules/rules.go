// Package rules has the unit that turns tracked objects into events and counts: lines, zones and conditions.
package rules

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[unit](flowunit.Spec{
		Name: "rules", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Gives events and counts for tracked objects that cross lines or are in zones, and for conditions that hold. " +
			"An object is where the middle of its box's bottom edge is. Each option takes a list of rules, or one text with ; or line ends between them.",
	})
}

type unit struct {
	Objects flowunit.In[*media.Objects]
	Events  flowunit.Out[*media.Events]

	Lines      []string      `option:"lines" per_stream:"true" lines:"true" help:"Each is NAME = X,Y X,Y ... [classes=a,b], with X and Y from 0 to 1. Going from the first point to the second, in is towards the right-hand side."`
	Zones      []string      `option:"zones" per_stream:"true" lines:"true" help:"Each is NAME = X,Y X,Y X,Y ... [classes=a,b] [dwell=60s]. An object that stays for dwell gives one more event."`
	Conditions []string      `option:"conditions" per_stream:"true" lines:"true" help:"Each is NAME = EXPRESSION [hold=0s] [cooldown=1s], such as queue = inside(\"till\") > 3 hold=30s."`
	Lifetime   time.Duration `option:"lifetime" default:"2s" min:"0.001" help:"How long an unseen track stays in its zone, and may turn up across a line. Give it the value that track has."`

	node   *flowunit.Node
	meters *meters
}

// ruleSet is a stream's rules, with their state.
type ruleSet struct {
	lines      []line
	zones      []zone
	conditions []condition
}

func readRules(lines, zones, conditions []string) (set ruleSet, err error) {
	if set.lines, err = parse(lines, "line", lineForm, []string{"classes"}, readLine); err != nil {
		return set, err
	}
	if set.zones, err = parse(zones, "zone", zoneForm, []string{"classes", "dwell"}, readZone); err != nil {
		return set, err
	}
	var lineNames, zoneNames []string
	for _, l := range set.lines {
		lineNames = append(lineNames, l.name)
	}
	for _, z := range set.zones {
		zoneNames = append(zoneNames, z.name)
	}
	set.conditions, err = parse(conditions, "condition", conditionForm, []string{"hold", "cooldown"},
		func(w written) (condition, error) { return readCondition(w, zoneNames, lineNames) })
	return set, err
}

func (u *unit) Validate() error {
	_, err := readRules(u.Lines, u.Zones, u.Conditions)
	return err
}

func (u *unit) Open(node *flowunit.Node) (err error) {
	u.node = node
	u.meters, err = flowunit.Share(node, nil, func() (*meters, error) { return newMeters(node) })
	return err
}

func (u *unit) rulesOf(st *stream.Stream) (ruleSet, error) {
	own := func(option *[]string) []string { return flowunit.PerStream(u.node, st, option) }
	return readRules(own(&u.Lines), own(&u.Zones), own(&u.Conditions))
}

func (u *unit) CheckStream(st *stream.Stream) error {
	_, err := u.rulesOf(st)
	return err
}

func (u *unit) Start(st *stream.Stream) (flowunit.Processor, error) {
	set, err := u.rulesOf(st)
	if err != nil {
		return nil, err
	}
	return newWatch(u, st, set), nil
}
