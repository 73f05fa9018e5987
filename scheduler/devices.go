package scheduler

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/suggest"
)

// site is where a node runs: one device, or several of a kind that share the streams.
type site []device.Found

func (s site) kind() device.Kind { return device.KindOf(s[0].Name) }

// hasMemory reports whether payloads there lie elsewhere than on the host.
func (s site) hasMemory() bool { return s != nil && s.kind() != device.CPU && s[0].Open != nil }

func (s site) String() string {
	names := make([]string, len(s))
	for i, found := range s {
		names[i] = found.Name
	}
	return strings.Join(names, ", ")
}

// devices is an engine's. It opens each when a node is first placed there.
type devices struct {
	host   device.Device
	given  []device.Device
	budget int64
	log    *slog.Logger

	opening sync.Mutex
	opened  sync.Map // by name
}

func newDevices(options Options, log *slog.Logger) *devices {
	d := &devices{given: options.Devices, budget: options.DeviceMemory, log: log}
	if !slices.ContainsFunc(d.given, func(given device.Device) bool { return given.Kind() == device.CPU }) {
		d.given = append(slices.Clone(d.given), cpu.New())
	}
	for _, given := range d.given {
		if d.opened.Store(given.Name(), given); given.Kind() == device.CPU {
			d.host = given
		}
	}
	return d
}

// find returns the device of a name, or all of a kind. Those that are only the CPU are for a graph that names them or their kind.
func (d *devices) find(name string, named bool) (site, error) {
	kind := device.KindOf(name)
	var all site
	for _, given := range d.given {
		if given.Kind() == kind {
			all = append(all, device.Found{Name: given.Name(), Open: func(device.Settings) (device.Device, error) { return given, nil }})
		}
	}
	if all == nil {
		var err error
		if all, err = device.Find(kind); err != nil {
			return nil, fmt.Errorf("there is no device %q: %w", name, err)
		}
	}
	if i := slices.IndexFunc(all, func(found device.Found) bool { return found.Name == name }); i >= 0 {
		return all[i : i+1], nil
	}
	if name != string(kind) {
		return nil, fmt.Errorf("there is no device %q%s", name, suggest.Hint(name, strings.Split(all.String(), ", ")))
	}
	real := slices.DeleteFunc(slices.Clone(all), func(found device.Found) bool { return found.Emulated })
	switch {
	case len(real) > 0:
		all = real
	case !named:
		return nil, fmt.Errorf("what %s finds is only the CPU, so it is used only where a graph names it", kind)
	}
	if all[0].Open == nil { // such accelerators are not alike
		return all[:1], nil
	}
	return all, nil
}

// open returns the memory that a site's payloads lie in, for each of its devices.
func (d *devices) open(at site) (opened []device.Device, err error) {
	if !at.hasMemory() {
		return []device.Device{d.host}, nil
	}
	d.opening.Lock()
	defer d.opening.Unlock()
	for _, found := range at {
		dev, ok := d.opened.Load(found.Name)
		if !ok {
			// Half is left for what libraries allocate by themselves: models, and decoders' pictures.
			if dev, err = found.Open(device.Settings{Host: d.host, Budget: cmp.Or(d.budget, found.Memory/2)}); err != nil {
				return nil, fmt.Errorf("cannot open %s: %w", found.Name, err)
			}
			d.opened.Store(found.Name, dev)
		}
		opened = append(opened, dev.(device.Device))
	}
	return opened, nil
}

// all returns the devices that are open.
func (d *devices) all() (all []device.Device) {
	for dev := range maps.Values(maps.Collect(d.opened.Range)) {
		all = append(all, dev.(device.Device))
	}
	return all
}

// close closes the devices that the engine has opened.
func (d *devices) close() {
	for _, dev := range d.all() {
		if closer, ok := dev.(io.Closer); ok && !slices.Contains(d.given, dev) {
			d.opened.Delete(dev.Name())
			if err := closer.Close(); err != nil {
				d.log.Error("cannot close a device", "device", dev.Name(), "cause", err.Error())
			}
		}
	}
}
