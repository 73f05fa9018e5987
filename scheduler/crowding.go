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

// crowd is the lanes that wait for device memory.
type crowd struct {
	lanes []*lane
	timer *event.Timer
	moved time.Duration // when a call last finished
	// calls counts those in flight, but for sources that wait for input.
	calls int
}

// crowdedOut reports whether the lane must wait for memory, and if so has it woken later.
func (l *lane) crowdedOut() bool {
	if l.entry.entrances == nil || l.flow.stopped != nil || l.desperate || l.room() > 0 {
		return false
	}
	if engine := l.entry.engine; !l.crowded {
		l.crowded, engine.crowd.lanes = true, append(engine.crowd.lanes, l)
		l.flow.begin()
		engine.crowd.timer.SoftReset(crowdPatience/10, task(engine.relieve))
	}
	return true
}

// relieve lets the lanes that wait for memory try again. If nothing could free any, they go ahead, and the
// allocation that passes the budget fails its item. Memory may be freed outside any call, hence the timer.
func (e *Engine) relieve(now time.Duration) {
	lanes := e.crowd.lanes
	e.crowd.lanes = nil
	hopeless := e.crowd.calls == 0 && e.shared.ready.Len() == 0 && now-e.crowd.moved >= crowdPatience
	for _, l := range lanes {
		l.crowded, l.desperate = false, hopeless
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
	return room
}

// fitting is how many items a call may take, going by the largest so far, so that calls in flight together find room.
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
	return int(min(int64(most), max(1, room/int64(min(e.concurrency, mostWaiting))/int64(max(1, e.largestIn+e.largestOut)))))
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
