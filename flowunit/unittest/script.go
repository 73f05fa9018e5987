package unittest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

const (
	interval = 40 * time.Millisecond
	// edgeLimit is the highest that an edge may have, so that all inputs can wait there.
	edgeLimit = 100000
)

// script is the source that plays a run's inputs. It gives their places, and a feeder for each port the values.
type script struct {
	Out flowunit.Out[place]

	stream stream.Stream
	inputs []Input
	values [][][]*value // by input, row and part
	all    []*value
	wholes []any
	rows   int
}

func (s *script) prepare(inputs []Input, host device.Device) error {
	for _, input := range inputs {
		if input.feeder == nil {
			s.wholes = input.wholes
			continue
		}
		rows := make([][]*value, len(input.rows))
		for i, row := range input.rows {
			for j, payload := range row {
				name := strings.TrimSuffix(fmt.Sprintf("input %d of %s", i, input.port), " of ")
				if input.nested {
					name = fmt.Sprintf("part %d of %s", j, name)
				}
				v, err := newValue(name, payload, host)
				if err != nil {
					return err
				}
				rows[i], s.all = append(rows[i], v), append(s.all, v)
			}
		}
		s.inputs, s.values, s.rows = append(s.inputs, input), append(s.values, rows), max(s.rows, len(rows))
		if first := s.inputs[0]; first.nested != input.nested || input.nested && !slices.EqualFunc(first.rows, input.rows, func(a, b []any) bool { return len(a) == len(b) }) {
			return errors.New("if one port has Parts, all need them, in sub-streams of the same lengths")
		}
	}
	return nil
}

func feederName(i int) string { return fmt.Sprint("input", i) }

func (s *script) addTo(g *graphs.Graph) {
	if len(s.inputs) == 0 {
		return
	}
	from := "test"
	g.AddValue(from, flowunit.Spec{Kind: flowunit.Source}, s)
	if s.inputs[0].nested {
		from = "parts"
		g.AddValue(from, flowunit.Spec{Kind: flowunit.Expand}, &splitter{script: s})
		g.ConnectLimited("test -> parts", edgeLimit)
	}
	for i, input := range s.inputs {
		g.AddValue(feederName(i), flowunit.Spec{}, input.feeder(s.values[i]))
		g.ConnectLimited(from+" -> "+feederName(i), edgeLimit)
		g.ConnectLimited(feederName(i)+" -> "+strings.TrimSuffix(nodeName+"."+input.port, "."), edgeLimit)
	}
}

// watch gives each value its second consumer.
func (s *script) watch(plan *graphs.Plan, unit []*graphs.Step) error {
	matches := len(unit) == 1 && unit[0].When == nil
	for i, input := range s.inputs {
		if matches && len(input.rows) != s.rows {
			return fmt.Errorf("its inputs are matched, so each needs %d values, but %s has %d", s.rows, input.port, len(input.rows))
		}
		output, err := plan.Output(feederName(i))
		if err == nil {
			err = observe(plan, output, flowunit.Spec{}, &keeper{values: slices.Concat(s.values[i]...)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *script) List() ([]*stream.Stream, error) {
	s.stream.Name = cmp.Or(s.stream.Name, "test")
	return []*stream.Stream{&s.stream}, nil
}

func (s *script) Start(*stream.Stream) (flowunit.Processor, error) { return s, nil }

func (s *script) Process(item flowunit.Item) error {
	for row := range s.rows {
		item.SetStamp(int64(row), time.Duration(row)*interval)
		s.Out.Put(item, place{row: row})
	}
	item.SetStamp(int64(s.rows), time.Duration(s.rows)*interval)
	return io.EOF
}

// written names the first input that has changed, and where.
func (s *script) written() string {
	for _, v := range s.all {
		if path := v.before.difference(snapshotOf(v.payload)); path != "" {
			return fmt.Sprintf("%s, at %s", v.name, path)
		}
	}
	return ""
}

// release gives up the inputs, and names the first that is still kept.
func (s *script) release() (kept string) {
	for _, v := range s.all {
		if v.release() {
			kept = cmp.Or(kept, v.name)
		}
	}
	return kept
}

// splitter is the expand that makes sub-streams of [Parts].
type splitter struct {
	In  flowunit.In[place]
	Out flowunit.Out[place]

	script *script
}

func (s *splitter) Process(item flowunit.Item) error {
	row := s.In.Get(item).row
	if row < len(s.script.wholes) {
		item.SetWhole(s.script.wholes[row])
	}
	for part := range s.script.values[0][row] {
		s.Out.Put(item, place{row, part})
	}
	return nil
}
