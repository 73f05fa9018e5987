package flowunit

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/device"
)

// Port describes an [In], [Out], [Ins] or [Outs] field. Each of its tags sets the field of that name.
type Port struct {
	// Name (tag `port`) is by default the field's, in lower case.
	Name string
	Type reflect.Type
	// Device, on an input, is "cpu" for the payload on the host whatever the node's device, and "any" to leave it where it is.
	Device device.Kind
	// Optional (`optional:"true"`) lets an input stay unconnected.
	Optional bool
	// Spare (`spare:"true"`), on one input of several, has the unit called also for an item that has a gap there. [In.Get] then gives zero.
	Spare bool
	// Like names the input whose type an output takes.
	Like string
	// Branch puts several outputs of a condition into one branch. By default each is its own.
	Branch string
	// Entry names the port's [EntryPoint].
	Entry string
	// DropsLive (`live:"drop"`) asks that the port's edges drop the oldest items of live streams rather than wait.
	DropsLive bool
	// LiveLimit (`live:"drop,500"`), on such an input, is how many may wait there unless the graph says.
	LiveLimit int
	// Many marks an [Ins] or [Outs] field, before [Instance.Shape] has made its ports.
	Many bool

	field   []int
	binding *binding
}

// Accepts reports whether an input takes values of a type: its own, or one that implements it.
func (p Port) Accepts(t reflect.Type) bool {
	return t == p.Type || p.Type.Kind() == reflect.Interface && t.Implements(p.Type)
}

// AnyDevice is the [Port.Device] of an input whose payload is not moved.
const AnyDevice device.Kind = "any"

// binding is a port's place at its entry point. An input that is not connected has no point.
type binding struct {
	point *Point
	index int
}

type portField interface {
	describe() (payload reflect.Type, input, many bool)
	// bindings makes n ports of a field that has many, and returns where each is to be bound.
	bindings(n int) []*binding
}

// Ins is as many inputs as the graph connects, named by the field and a number from 0, unless the unit is a [PortNamer].
type Ins[T any] []In[T]

// Outs is the same for outputs. In a condition, the nth ports of all Outs fields are one branch.
type Outs[T any] []Out[T]

// PortNamer is a unit whose ports depend on its options.
type PortNamer interface {
	// PortNames gives the ports of the [Ins] or [Outs] field with that port name, or nil to have them numbered.
	PortNames(field string) []string
}

func (*In[T]) describe() (reflect.Type, bool, bool)   { return reflect.TypeFor[T](), true, false }
func (*Out[T]) describe() (reflect.Type, bool, bool)  { return reflect.TypeFor[T](), false, false }
func (*Ins[T]) describe() (reflect.Type, bool, bool)  { return reflect.TypeFor[T](), true, true }
func (*Outs[T]) describe() (reflect.Type, bool, bool) { return reflect.TypeFor[T](), false, true }

func (p *In[T]) bindings(int) []*binding  { return []*binding{&p.binding} }
func (p *Out[T]) bindings(int) []*binding { return []*binding{&p.binding} }

func (p *Ins[T]) bindings(n int) (all []*binding) {
	*p = make(Ins[T], n)
	for i := range *p {
		all = append(all, &(*p)[i].binding)
	}
	return all
}

func (p *Outs[T]) bindings(n int) (all []*binding) {
	*p = make(Outs[T], n)
	for i := range *p {
		all = append(all, &(*p)[i].binding)
	}
	return all
}

func (d *Definition) addPort(field reflect.StructField, kind portField) error {
	payload, input, many := kind.describe()
	tag := field.Tag
	port := Port{
		Name: cmp.Or(tag.Get("port"), strings.ToLower(field.Name)), Type: payload, Device: device.Kind(tag.Get("device")),
		Optional: tag.Get("optional") == "true", Like: tag.Get("like"), Branch: tag.Get("branch"), Entry: tag.Get("entry"),
		Spare: tag.Get("spare") == "true", Many: many, field: field.Index,
	}
	for _, name := range []string{"optional", "spare"} {
		if value := tag.Get(name); value != "" && (value != "true" || !input) {
			return errors.New("the tag " + name + ` takes "true", on an input`)
		}
	}
	if kind := port.Device; kind != "" && kind != AnyDevice && kind != device.CPU && !slices.Contains(d.Devices, kind) {
		return fmt.Errorf(`the tag device takes "any", "cpu" or one of the unit's devices, not %q`, kind)
	}
	if live, ok := tag.Lookup("live"); ok {
		verb, limit, _ := strings.Cut(live, ",")
		var err error
		if port.LiveLimit, err = strconv.Atoi(cmp.Or(limit, "0")); verb != "drop" || err != nil {
			return fmt.Errorf(`the tag live takes "drop" or "drop,LIMIT", not %q`, live)
		}
		port.DropsLive = true
	}
	ports := &d.Outputs
	if input {
		ports = &d.Inputs
	}
	if err := vacant(*ports, port.Name); err != nil {
		return err
	}
	*ports = append(*ports, port)
	return nil
}

func vacant(ports []Port, name string) error {
	if slices.ContainsFunc(ports, func(p Port) bool { return p.Name == name }) {
		return fmt.Errorf("there is already a port %q", name)
	}
	return nil
}

// Shape settles the node's kind and ports, once its options are set. count gives the
// number of ports of a field with many, where the unit does not name them.
func (in *Instance) Shape(count func(port Port, input bool) int) (err error) {
	if chooser, ok := in.Unit.(KindChooser); ok {
		in.Kind = chooser.ChooseKind()
	}
	if in.Inputs, err = in.shape(in.Inputs, func(p Port) int { return count(p, true) }); err != nil {
		return err
	}
	in.Outputs, err = in.shape(in.Outputs, func(p Port) int { return count(p, false) })
	return err
}

func (in *Instance) shape(declared []Port, count func(Port) int) (ports []Port, err error) {
	for _, port := range declared {
		names, branch := []string{port.Name}, func(int) string { return cmp.Or(port.Branch, port.Name) }
		if port.Many {
			names, branch = nil, func(i int) string { return fmt.Sprint("#", i) }
			if namer, ok := in.Unit.(PortNamer); ok {
				names = namer.PortNames(port.Name)
			}
			if names == nil {
				for i := range count(port) {
					names = append(names, fmt.Sprint(port.Name, i))
				}
			}
		}
		for i, bound := range in.field(port.field).(portField).bindings(len(names)) {
			made := port
			made.Name, made.Branch, made.Many, made.binding = names[i], branch(i), false, bound
			if err := vacant(ports, made.Name); err != nil {
				return nil, err
			}
			ports = append(ports, made)
		}
	}
	return ports, nil
}
