package yamltext

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// Limits on a text. The parser's cost grows with the square of each of these
// things, so within them it is linear in the text's size.
const (
	// MaxNesting is the most collections that may lie within each other.
	MaxNesting = 16
	// MaxKeyLength is in bytes. Every value below a key gets a copy of it.
	MaxKeyLength = 256
	// MaxEmpty is the most values that may be left out, as in "key:".
	MaxEmpty = 1000

	maxMarkers = 100 // "---" and "..."
)

// Excess is the first place where a text passes a limit.
type Excess struct {
	Token   *token.Token
	Message string
}

// Check returns nil if tokens are safe to parse. maxKeys is the most keys in one block mapping.
func Check(tokens token.Tokens, maxKeys int) *Excess {
	var s shape
	for _, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		s.add(t)
		switch {
		case len(s.blocks)+len(s.flows) > MaxNesting:
			return &Excess{t, fmt.Sprintf("nested deeper than the limit of %d", MaxNesting)}
		case len(s.blocks) > 0 && s.blocks[len(s.blocks)-1].keys > maxKeys:
			return &Excess{t, fmt.Sprintf("a mapping has more keys than the limit of %d", maxKeys)}
		case s.longestKey > MaxKeyLength:
			return &Excess{t, fmt.Sprintf("a key is longer than the limit of %d bytes", MaxKeyLength)}
		case s.empty > MaxEmpty:
			return &Excess{t, fmt.Sprintf("more values are left empty than the limit of %d", MaxEmpty)}
		case s.markers > maxMarkers:
			return &Excess{t, fmt.Sprintf("there are more documents than the limit of %d", maxMarkers)}
		}
	}
	return nil
}

// shape follows the structure of a text from its tokens alone.
type shape struct {
	blocks                     []block // the open collections that are set by indentation
	flows                      []flow  // and those in brackets
	longestKey, empty, markers int

	previous  *token.Token
	keyColumn int  // where the key or value that is being read starts, with its anchor or tag
	owed      bool // an indicator has had no value yet
	wasOwed   bool // owed, before the key that is being read
}

type block struct{ column, keys int }

type flow struct{ mapping, valued bool }

func (s *shape) add(t *token.Token) {
	previous := s.previous
	s.previous = t
	if previous == nil || previous.Position.Line != t.Position.Line || isIndicator(previous) {
		if t.Type != token.MappingValueType {
			s.keyColumn, s.wasOwed = t.Position.Column, s.owed
		}
	}
	if previous != nil && (t.Type == token.MappingValueType || previous.Type == token.MappingKeyType) {
		s.longestKey = max(s.longestKey, len(previous.Value), len(t.Value))
	}
	switch t.Type {
	case token.DocumentHeaderType, token.DocumentEndType:
		s.markers++
		s.blocks = s.blocks[:0]
	case token.SequenceStartType, token.MappingStartType:
		s.flows = append(s.flows, flow{mapping: t.Type == token.MappingStartType})
	case token.CollectEntryType, token.SequenceEndType, token.MappingEndType:
		s.endFlowEntry(t, previous)
	case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
		if len(s.flows) > 0 {
			s.flows[len(s.flows)-1].valued = true
		} else {
			s.startBlockEntry(t)
		}
	}
	// An anchor or a tag is not yet a value.
	if t.Type != token.AnchorType && t.Type != token.TagType && (previous == nil || previous.Type != token.AnchorType) {
		s.owed = isIndicator(t)
	}
}

func isIndicator(t *token.Token) bool {
	return t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType || t.Type == token.MappingValueType
}

func (s *shape) endFlowEntry(t, previous *token.Token) {
	if len(s.flows) == 0 {
		return
	}
	top := &s.flows[len(s.flows)-1]
	bareKey := top.mapping && !top.valued && previous.Type != token.MappingStartType && previous.Type != token.CollectEntryType
	if s.owed || bareKey {
		s.empty++
	}
	if top.valued = false; t.Type != token.CollectEntryType {
		s.flows = s.flows[:len(s.flows)-1]
	}
}

func (s *shape) startBlockEntry(t *token.Token) {
	// A list may stand in the column of the key that it belongs to, so it counts as half a column further in.
	column := 2 * s.keyColumn
	if t.Type == token.SequenceEntryType {
		column++
	}
	if n := len(s.blocks); s.wasOwed && n > 0 && column <= s.blocks[n-1].column {
		s.empty++
	}
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1].column > column {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].column < column {
		s.blocks = append(s.blocks, block{column: column})
	}
	if t.Type != token.SequenceEntryType {
		s.blocks[len(s.blocks)-1].keys++
	}
}
