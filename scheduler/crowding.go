package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// An entry point that brings new data to a device waits while that is crowded. The nodes
// after it never wait, since they are what frees memory; the rest of the budget is theirs.

// crowdPatience is how long entry points wait for memory while no call is under way that could free some.
const crowdPatience = 250 * time.Millisecond

// crowd is the lanes that wait for device memory, and what bears on them.
type crowd struct {
	lanes []*lane
	timer *event.Timer
	// busy counts the turns and calls of entry points that data on a device may have reached. At 0, nothing will free any.
	busy int
	// since is when lanes began to wait with nothing busy, if idle. Memory may yet be freed outside any call.
	idle  bool
	since time.Duration
	// reserved is what the calls in flight at entrances may still allocate.
	reserved int64
}

// frees is 1 if the entry point's work may free device memory, and else 0.
func (e *entry) frees() int {
	if e.reached == nil || e.in == nil && e.node.setting.Tuning.Waits { // a source that waits for input may do so for ever
		return 0
	}
	return 1
}

// crowdedOut reports whether the lane must wait for memory, and if so has it woken later.
func (l *lane) crowdedOut() bool {
	if l.entry.entrances == nil || l.flow.cancelled != nil || l.desperate || l.entry.graph.ctx.Err() != nil {
		return false
	}
	if l.room() > 0 {
		l.entry.engine.crowd.idle = false
		return false
	}
	if engine := l.entry.engine; !l.crowded {
		l.crowded, engine.crowd.lanes = true, append(engine.crowd.lanes, l)
		l.flow.begin()
		engine.crowd.timer.SoftReset(crowdPatience/10, task(engine.relieve))
	}
	return true
}

// relieve lets the lanes that wait for memory try again. If nothing could free any, the first
// goes ahead, and an allocation that passes the budget fails its item.
func (e *Engine) relieve(now time.Duration) {
	c := &e.crowd
	lanes := c.lanes
	c.lanes = nil
	if c.busy == 0 && !c.idle {
		c.idle, c.since = true, now
	}
	for i, l := range lanes {
		l.crowded, l.desperate = false, i == 0 && c.busy == 0 && c.idle && now-c.since >= crowdPatience
		l.consider(now)
		l.flow.settle(now)
	}
}

// findEntrances notes the devices that the entry point brings data to: its own and its inputs', unless a node before it has been there.
func (e *entry) findEntrances(targets [][]device.Device) {
	for _, devices := range append(targets, e.node.setting.Devices) {
		e.places = max(e.places, len(devices))
		if devices == nil || devices[0].Kind() == device.CPU {
			continue
		}
		if !slices.ContainsFunc(e.in, func(ed *edge) bool { return slices.Contains(ed.from.reached, devices[0]) }) {
			e.entrances = append(e.entrances, devices)
		}
		e.reached = append(e.reached, devices[0])
	}
	for _, ed := range e.in {
		for _, dev := range ed.from.reached {
			if !slices.Contains(e.reached, dev) {
				e.reached = append(e.reached, dev)
			}
		}
	}
}

// leastUsedPlace picks a new stream's device, where several share the streams.
func (g *Graph) leastUsedPlace() int {
	if g.places <= 1 {
		return 0
	}
	streams := make([]int, g.places)
	for _, s := range g.sources {
		for f := range s.flows {
			streams[f.place]++
		}
	}
	return slices.Index(streams, slices.Min(streams))
}

// room is the least on the devices that the lane brings data to.
func (l *lane) room() int64 {
	room := int64(math.MaxInt64)
	for _, devices := range l.entry.entrances {
		if budgeted, ok := devices[l.flow.place%len(devices)].(device.Budgeted); ok {
			room = min(room, budgeted.Room())
		}
	}
	if room == math.MaxInt64 {
		return room
	}
	return room - l.entry.engine.crowd.reserved
}

// need is the memory that a call of some items may take at an entrance. While that is unknown, it takes all the room.
func (l *lane) need(items int) int64 {
	e := l.entry
	switch room := l.room(); {
	case items == 0 || room == math.MaxInt64:
		return 0
	case e.stats.Items == 0:
		return max(0, room)
	}
	return int64(items) * int64(e.largestIn+e.largestOut)
}

// fitting is how many items a call may take, going by the largest so far, so that they find room.
func (l *lane) fitting(most int) int {
	e := l.entry
	if e.entrances == nil {
		return most
	}
	room := l.room()
	if room == math.MaxInt64 {
		return most
	}
	if e.stats.Items == 0 { // nothing is known of them yet
		return 1
	}
	return int(min(int64(most), max(1, room/int64(max(1, e.largestIn+e.largestOut)))))
}

func sizeOf(buffers ...stream.Buffer) (size int) {
	for _, buffer := range buffers {
		if buffer.IsZero() {
			continue
		}
		if payload, ok := buffer.Payload().(device.Payload); ok {
			size += payload.Size()
		}
	}
	return size
}
