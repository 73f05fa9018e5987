package device

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Driver finds the devices of one kind. A new kind is a package that calls [Register] in its init.
type Driver struct {
	Kind Kind
	// Find lists the devices, the best first, or says why there are none. It is called
	// at most once, and only if a graph could use the kind, so it may load a library.
	Find func() ([]Found, error)
}

// Found is a device that has not been opened.
type Found struct {
	// Name is the kind, a colon and a number or a word. Model is for people.
	Name, Model string
	// Memory is its size in bytes, or 0 if that is not known.
	Memory int64
	// Emulated marks a device that is only the CPU under another name, which auto does not pick.
	Emulated bool
	// CheckKernels, which may be nil, says why it cannot run kernels here, such as for want of a compiler.
	CheckKernels func() error
	// Open returns the device, which is closed with its engine if it is an [io.Closer]. It is nil for an
	// accelerator that a library drives from the host's memory: units placed there get the name and the CPU.
	Open func(Settings) (Device, error)
}

// Settings are what an engine gives a device that it opens.
type Settings struct {
	Host Device
	// Budget is the most bytes that the device's pool may hold; see [Pool].
	Budget int64
}

var drivers = struct {
	sync.Mutex
	find map[Kind]func() ([]Found, error)
}{find: map[Kind]func() ([]Found, error){}}

// Register adds a kind of device. It panics if that is taken.
func Register(driver Driver) {
	drivers.Lock()
	defer drivers.Unlock()
	if drivers.find[driver.Kind] != nil || driver.Kind == CPU {
		panic(fmt.Sprintf("device: the kind %q is taken", driver.Kind))
	}
	drivers.find[driver.Kind] = sync.OnceValues(driver.Find)
}

// Kinds returns the registered kinds in order. The CPU is not among them.
func Kinds() []Kind {
	drivers.Lock()
	defer drivers.Unlock()
	return slices.Sorted(maps.Keys(drivers.find))
}

// Find returns the devices of a kind, or why there are none.
func Find(kind Kind) ([]Found, error) {
	drivers.Lock()
	find := drivers.find[kind]
	drivers.Unlock()
	if find == nil {
		return nil, fmt.Errorf("this program has no driver for %s", kind)
	}
	found, err := find()
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("the %s driver finds none", kind)
	}
	return found, err
}

// CheckKernels says why the device of a name cannot run kernels, if its driver knows of a reason.
func CheckKernels(name string) error {
	all, _ := Find(KindOf(name))
	if i := slices.IndexFunc(all, func(found Found) bool { return found.Name == name }); i >= 0 && all[i].CheckKernels != nil {
		return all[i].CheckKernels()
	}
	return nil
}
