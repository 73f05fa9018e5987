// Package yamltext reads YAML that came from outside, within a limit on its nesting.
package yamltext

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// MaxNesting is the most collections that may lie within each other.
const MaxNesting = 16

// Decode fills value from text. Its error is one line.
func Decode(text []byte, value any, options ...yaml.DecodeOption) error {
	if deep := TooDeep(lexer.Tokenize(string(text))); deep != nil {
		return fmt.Errorf("line %d: nested deeper than the limit of %d", deep.Position.Line, MaxNesting)
	}
	err := yaml.UnmarshalWithOptions(text, value, options...)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	}
	return err
}

// TooDeep returns the first token past [MaxNesting], if any. Ask before
// parsing, because the parser's cost grows with the square of the depth.
func TooDeep(tokens token.Tokens) *token.Token {
	flow := 0
	var columns []int // of the open block collections
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(0, flow-1)
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			column := t.Position.Column
			if t.Type == token.MappingValueType && t.Prev != nil {
				column = t.Prev.Position.Column
			}
			if flow == 0 {
				keep, _ := slices.BinarySearch(columns, column)
				columns = append(columns[:keep], column)
			}
		}
		if flow+len(columns) > MaxNesting {
			return t
		}
	}
	return nil
}
