package expression_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/drivers/control/expression"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

var street = &media.Objects{Width: 640, Height: 480, List: []media.Object{
	{Label: "person", Score: 0.9, Box: media.Box{Left: 10, Top: 20, Width: 30, Height: 40}},
	{Label: "car", Class: 2, Score: 0.7, Attributes: []media.Attribute{{Name: "colour", Label: "red", Score: 0.8}}},
	{Label: "person", Score: 0.4},
}}

func holds(text string, value any) (bool, error) {
	test, err := expression.NewTest(text)
	if err != nil {
		return false, err
	}
	return test.Holds("door.mp4", stream.Stamp{Frame: 12, Time: 480 * time.Millisecond}, value)
}

func TestEveryName(t *testing.T) {
	type level uint8
	for text, value := range map[string]any{
		`source endsWith ".mp4" and source matches "^d" and frame % 5 == 2 and pts == 0.48`:                                                      struct{}{},
		`width == 640 and height == 480 and len(objects) == 3`:                                                                                   street,
		`width == 2 and height == 4`:                                                                                                             &media.Frame{Width: 4, Height: 2, Orientation: media.Orientation{Transpose: true}},
		`count("person") == 2 and count("dog") == 0 and count(objects, .score >= 0.7) == 2`:                                                      street,
		`one(objects, .label == "car" and .class == 2 and .attributes.colour.label == "red")`:                                                    street,
		`count(objects, .attributes.colour.score < 0.8) == 2`:                                                                                    street,
		`any(objects, .box.left == 10 and .box.top == 20 and .box.right == 40 and .box.bottom == 60 and .box.width == 30 and .box.height == 40)`: street,
		`sum(objects, .area) == 1200 and max(map(objects, .score)) == 0.9`:                                                                       street,
		`value % 2 == 1`:  level(3),
		`value == 0.1`:    float32(0.1),
		`value == "a, b"`: "a, b",
		`value`:           true,
	} {
		for text, want := range map[string]bool{text: true, "not (" + text + ")": false} {
			if got, err := holds(text, value); got != want || err != nil {
				t.Errorf("%s gives %v, %v", text, got, err)
			}
		}
	}
}

func TestMistakesAreFoundWhenCompiling(t *testing.T) {
	for text, want := range map[string]string{
		`len(objets) > 0`:                  `did you mean "objects"?`,
		`cuont("person") > 0`:              `did you mean "count"?`,
		`any(objects, .scroe > 0.5)`:       `did you mean "score"?`,
		`any(objects, .box.witdh > 5)`:     `did you mean "width"?`,
		`any(objects, score > 0.5)`:        `write .score`,
		`any(objects, .label == person)`:   `a text needs quotes`,
		`any(objects, .label > 3)`:         `mismatched types`,
		`count(objects) > 0`:               `len(objects)`,
		`count > 0`:                        `needs brackets`,
		`any(objects`:                      `single quotes`,
		`frame`:                            `expected bool`,
		` `:                                `empty`,
		`now() != nil`:                     `no function "now"`,
		`$env.objects != nil`:              `unknown name "$env"`,
		`let a = 1; a > 0`:                 `let is not allowed`,
		`source matches source`:            `pattern in quotes`,
		strings.Repeat("(", 3000):          `2000 bytes`,
		strings.Repeat("1+", 400) + "1> 0": `maximum allowed nodes`,
	} {
		if _, err := expression.NewTest(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.40s gives %v, want %s in one line", text, err, want)
		}
	}
}

func TestWhatAnInputLacksIsAnError(t *testing.T) {
	for text, value := range map[string]any{
		`len(objects) == 0`: &media.Frame{}, `true or count("car") == 0`: 1, `width > 0`: "text", `value == nil`: street, `value == 1`: nil,
	} {
		if _, err := holds(text, value); !errors.Is(err, expression.ErrInput) {
			t.Errorf("%s of a %T gives %v", text, value, err)
		}
	}
	if _, err := holds("value", 3); err == nil {
		t.Error("a number was taken for true or false")
	}
}

func TestWorkIsBounded(t *testing.T) {
	crowd := &media.Objects{List: make([]media.Object, 1000)}
	for text, want := range map[string]string{
		`all(objects, all(objects, all(objects, all(objects, .score == 0))))`: "more than 100000",
		`all(objects, count("person") == 0)`:                                  "more than 100000",
		`len(1..1000000000) > 0`:                                              "budget",
	} {
		if _, err := holds(text, crowd); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
	choice, err := expression.NewChoice(`count("person") == 0`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := choice.Choose("", stream.Stamp{}, crowd); err == nil {
		t.Error("each object had a budget of its own")
	}
}
