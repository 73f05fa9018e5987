package stream_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/stream"
)

// push feeds a port from a script: a digit is data, - a gap, ! an error and $ the end.
func push(lane *stream.Lane, port int, s *stream.Stream, script string) {
	for i, c := range script {
		item := stream.Item{Header: stream.Header{Lineage: stream.Lineage{Stream: s, Index: int64(i)}, Stamp: stream.Stamp{Frame: int64(i)}}}
		switch c {
		case '-':
			item.Kind, item.Count = stream.Gap, 1
		case '!':
			item.Kind, item.Count, item.Err = stream.Failed, 1, fmt.Errorf("e%d", port)
		case '$':
			item.Kind = stream.End
		default:
			item.Buffer = stream.NewBuffer(string(c))
		}
		lane.Push(port, &item)
	}
}

func describe(tuples []stream.Tuple) string {
	var words []string
	for _, tuple := range tuples {
		word := map[stream.Kind]string{stream.Gap: strings.Repeat("-", int(tuple.Count)), stream.End: "$"}[tuple.Kind]
		for _, buffer := range tuple.Buffers {
			text, _ := buffer.Payload().(string)
			word += cmp.Or(text, "_")
		}
		if errors.Is(tuple.Err, stream.ErrUnmatched) {
			word += "unmatched"
		} else if tuple.Err != nil {
			word += strings.ReplaceAll(tuple.Err.Error(), "\n", "+")
		}
		if tuple.Kind != stream.End {
			word += fmt.Sprint("@", tuple.Frame)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestMatch(t *testing.T) {
	for _, test := range []struct{ a, b, want string }{
		{"12$", "34$", "13@0 24@1 $"},
		{"12", "3", "13@0"},
		{"1--4", "5678", "15@0 --@2 48@3"},
		{"----", "--", "--@1"},
		{"---", "1!3", "-@0 e1@1 -@2"},
		{"!!", "!2", "e0+e1@0 e0@1"},
		{"1$", "234$", "12@0 $unmatched"},
	} {
		for _, order := range [][]int{{0, 1}, {1, 0}} {
			lane, s := stream.NewLane(&stream.Layout{Node: "join", Ports: 2}), &stream.Stream{Name: "s"}
			for _, port := range order {
				push(&lane, port, s, []string{test.a, test.b}[port])
			}
			var tuples []stream.Tuple
			if lane.Take(&tuples, 9); describe(tuples) != test.want {
				t.Errorf("%s with %s gave %q, want %q", test.a, test.b, describe(tuples), test.want)
			}
		}
	}
}

func TestAGapOnASparePortLeavesItsPlaceEmpty(t *testing.T) {
	lane, s := stream.NewLane(&stream.Layout{Ports: 2, Spare: []int{0}}), new(stream.Stream)
	push(&lane, 0, s, "1---5$")
	push(&lane, 1, s, "67-8-$")
	var tuples []stream.Tuple
	for lane.Take(&tuples, 100) > 0 {
	}
	if got, want := describe(tuples), "16@0 _7@1 -@2 _8@3 -@4 $"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyMatchedDataAndErrorsCount(t *testing.T) {
	lane, s := stream.NewLane(&stream.Layout{Node: "join", Ports: 2}), &stream.Stream{}
	push(&lane, 0, s, "1---!678")
	push(&lane, 1, s, "123456")
	if waiting, held := lane.Load(0); waiting != 3 || held != 2 {
		t.Errorf("%d waiting, %d unmatched", waiting, held)
	}
	var tuples []stream.Tuple
	taken := lane.Take(&tuples, 1)
	if waiting, _ := lane.Load(0); describe(tuples) != "11@0 ---@3" || taken != 1 || waiting != 2 {
		t.Errorf("took %d: %s", taken, describe(tuples))
	}
}

func TestQueueKeepsOrderAsItGrows(t *testing.T) {
	var queue stream.Queue[int]
	for i := range 50 {
		queue.Push(2 * i)
		queue.Push(2*i + 1)
		if got := queue.Pop(); got != i || *queue.At(queue.Len() - 1) != 2*i+1 {
			t.Fatalf("got %d, want %d", got, i)
		}
	}
}
