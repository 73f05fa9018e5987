package rules

import (
	"fmt"
	"time"

	"github.com/frameloom/frameloom/drivers/control/expression"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

const conditionForm = "NAME = EXPRESSION [hold=10s] [cooldown=5m]"

// condition is a rule, with its state in one stream.
type condition struct {
	name           string
	test           *expression.Condition
	hold, cooldown time.Duration

	// A spell is a time for which the expression is true, but for short lapses. Each gives at most one event.
	inSpell, told, lapsing bool
	began, lapsed          time.Duration
	quietUntil             time.Duration
	failed                 bool
}

func readCondition(w written, zones, lines []string) (c condition, err error) {
	c.name = w.name
	if c.test, err = expression.NewCondition(w.body, zones, lines); err != nil {
		return c, err
	}
	if c.hold, err = w.duration("hold", 0); err != nil {
		return c, err
	}
	c.cooldown, err = w.duration("cooldown", time.Second)
	return c, err
}

// due takes the expression's value at a time, and reports whether that makes an event.
func (c *condition) due(holds bool, now, lifetime time.Duration) bool {
	if !holds && !c.lapsing {
		c.lapsing, c.lapsed = true, now
	}
	// A detector misses a frame now and then, which must not keep a long hold from ever ending.
	if c.lapsing && now-c.lapsed >= min(c.hold/10, lifetime) {
		c.inSpell = false
	}
	if !holds {
		return false
	}
	if c.lapsing = false; !c.inSpell {
		c.inSpell, c.told, c.began = true, false, now
	}
	if c.told || now-c.began < c.hold || now < c.quietUntil {
		return false
	}
	c.told, c.quietUntil = true, now+c.cooldown
	return true
}

// judge tries the conditions on a frame. One that fails counts as false, since failing the item would lose its other events.
func (w *watch) judge(item flowunit.Item, objects *media.Objects) {
	for i := range w.conditions {
		c := &w.conditions[i]
		holds, err := c.test.Holds(w.stream.Name, item.Stamp(), objects, w)
		if err != nil {
			w.unit.node.Metrics.NodeErrors.WithLabelValues(w.unit.node.Name).Inc()
			if !c.failed {
				w.unit.node.Log.Warn(fmt.Sprintf("%s: condition %s counts as false whenever it fails: %v", w.stream.Name, c.name, err))
			}
			c.failed = true
		}
		if c.due(holds, w.now, w.unit.Lifetime) {
			w.tell(media.Event{Kind: "condition", Rule: c.name, Duration: w.now - c.began}, nil)
		}
	}
}

// Inside implements [expression.Scene].
func (w *watch) Inside(zone int) int { return int(w.zones[zone].inside) }

// Dwell implements [expression.Scene].
func (w *watch) Dwell(zone int) (longest time.Duration) {
	for _, t := range w.trails {
		if s := &t.stays[zone]; s.entered {
			longest = max(longest, t.seen-s.since)
		}
	}
	return longest
}

// Crossings implements [expression.Scene].
func (w *watch) Crossings(line int) (in, out int) {
	return int(w.lines[line].in), int(w.lines[line].out)
}
