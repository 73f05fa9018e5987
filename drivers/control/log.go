package control

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"unicode"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[logger](flowunit.Spec{
		Name: "log", Kind: flowunit.Map, SeesErrors: true,
		Help: "Logs a line for each item or error, and passes it on. Its output may be left unconnected.",
	})
}

// longestText is the most characters that are shown of a value or an error.
const longestText = 300

type logger struct {
	In  flowunit.In[any]  `device:"any"`
	Out flowunit.Out[any] `like:"in"`
}

func (u *logger) Process(item flowunit.Item) error {
	level, text := slog.LevelInfo, ""
	if err := item.Err(); err != nil {
		level, text = slog.LevelWarn, "failed: "+err.Error()
	} else {
		text = describe(u.In.Get(item))
		u.Out.Forward(item, u.In)
	}
	if short := fmt.Sprintf("%.*s", longestText, text); short != text {
		text = short + "..."
	}
	node := item.Node()
	node.Log.Log(node.Context, level, oneLine(fmt.Sprintf("%s: %s: %s", node.Name, place(item), text)))
	return item.Err()
}

func place(item flowunit.Item) string {
	parts := ""
	for at := item.Lineage(); at.Stream.Depth > 0; at = at.Stream.Parent {
		parts = fmt.Sprintf(" part %d%s", at.Index, parts)
	}
	stamp := item.Stamp()
	return fmt.Sprintf("%s frame %d%s at %.3fs", item.Source().Name, stamp.Frame, parts, stamp.Time.Seconds())
}

// describe reads only what is on the host whatever the value's device.
func describe(value any) string {
	var list []string
	switch v := value.(type) {
	case *media.Frame:
		width, height := v.Upright()
		return fmt.Sprintf("a %dx%d picture", width, height)
	case *media.Packet:
		return fmt.Sprintf("a packet of %d bytes", len(v.Data))
	case *media.Tensors:
		for _, tensor := range v.List {
			list = append(list, fmt.Sprint(tensor.Element, " ", tensor.Shape))
		}
		return counted("tensor", list)
	case *media.Objects:
		for _, object := range v.List {
			list = append(list, describeObject(object))
		}
		return counted("object", list)
	case *media.Events:
		for _, event := range v.List {
			list = append(list, describeEvent(event))
		}
		return counted("event", list)
	case device.Payload:
		return fmt.Sprintf("a %T of %d bytes", v, v.Size())
	case []byte:
		return fmt.Sprintf("%d bytes", len(v))
	case string:
		return fmt.Sprintf("%.*q", longestText, v)
	}
	return fmt.Sprintf("%+v", value)
}

func describeObject(o media.Object) string {
	text := fmt.Sprintf("%s %.2f [%.0f %.0f %.0f %.0f]", o.Label, o.Score, o.Box.Left, o.Box.Top, o.Box.Width, o.Box.Height)
	if o.Track != 0 {
		text += fmt.Sprintf(" #%d", o.Track)
	}
	for _, attribute := range o.Attributes {
		text += fmt.Sprintf(" %s=%s", attribute.Name, attribute.Label)
	}
	if len(o.Embedding) > 0 {
		text += fmt.Sprintf(" embedding(%d)", len(o.Embedding))
	}
	return text
}

func describeEvent(e media.Event) string {
	text := strings.TrimSpace(e.Kind + " " + e.Rule + " " + e.Direction)
	if e.Object != nil {
		text += " by " + describeObject(*e.Object)
	}
	return text
}

func counted(noun string, list []string) string {
	switch len(list) {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun + ": " + list[0]
	}
	return fmt.Sprintf("%d %ss: %s", len(list), noun, strings.Join(list, ", "))
}

// oneLine spells out the line breaks and other controls that a name or a value may hold.
func oneLine(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}
