package cmd

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/frameloom/frameloom/flowunit"
)

// typeInWords says what a port carries, and then its type for those who write Go.
func typeInWords(t reflect.Type) string {
	if t == reflect.TypeFor[any]() {
		return "anything"
	}
	return fmt.Sprintf("%s (`%s`)", plainType(t), strings.NewReplacer("interface {}", "any", "[]uint8", "[]byte").Replace(t.String()))
}

var wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

func plainType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t.PkgPath() != "":
		name, _, _ := strings.Cut(t.Name(), "[")
		return strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2"))
	case kind == reflect.Pointer:
		return plainType(t.Elem())
	case t == reflect.TypeFor[[]byte]():
		return "bytes"
	case kind == reflect.Slice || kind == reflect.Array:
		return plainType(t.Elem()) + " list"
	case kind == reflect.String:
		return "text"
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "whole number"
	case kind == reflect.Float32 || kind == reflect.Float64:
		return "number"
	case kind == reflect.Map:
		return "mapping"
	}
	return "value"
}

// optionTerms says what an option takes, and what it is otherwise.
func optionTerms(option flowunit.Option) string {
	takes := option.TypeName()
	if option.OneOf != nil {
		if takes = "one of "; option.Type.Kind() == reflect.Slice {
			takes = "any of "
		}
		takes += "`" + strings.Join(option.OneOf, "`, `") + "`"
	}
	bound := func(n float64) string {
		if strings.HasPrefix(option.TypeName(), "duration") {
			return time.Duration(n * float64(time.Second)).String()
		}
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	low, high := !math.IsInf(option.Min, 0), !math.IsInf(option.Max, 0)
	return strings.Join(holding(
		phrase{true, takes},
		phrase{low && high, "from " + bound(option.Min) + " to " + bound(option.Max)},
		phrase{low && !high, "at least " + bound(option.Min)},
		phrase{high && !low, "at most " + bound(option.Max)},
		phrase{option.Required, "required"},
		phrase{option.Default != "" && !option.Required, "default `" + option.Default + "`"},
		phrase{option.PerStream, "each stream may have its own"},
	), "; ")
}
