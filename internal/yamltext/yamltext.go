// Package yamltext reads YAML that came from outside, within limits that keep its cost linear.
package yamltext

import (
	"errors"
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
)

// MaxKeys is the most keys in one block mapping that [Decode] reads: enough to number ImageNet-21k's classes.
const MaxKeys = 25000

// Decode fills value from text. Its error is one line.
func Decode(text []byte, value any, options ...yaml.DecodeOption) error {
	if excess := Check(lexer.Tokenize(string(text)), MaxKeys); excess != nil {
		return fmt.Errorf("line %d: %s", excess.Token.Position.Line, excess.Message)
	}
	err := yaml.UnmarshalWithOptions(text, value, options...)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	}
	return err
}
