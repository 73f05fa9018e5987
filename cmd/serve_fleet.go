package cmd

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/graphs"
)

const (
	// A core holds 10 cameras of 1080p with the default graph (docs/performance.md). The figure of an accelerator is a guess.
	perCore, perAccelerator = 8, 16
	mostAlone, mostInFleet  = 64, 10_000
	// notGiven stands for a number that neither a flag nor a setting has given.
	notGiven = math.MinInt
)

// configureWorker completes and checks the flags that bear on a fleet.
func (s *serving) configureWorker(flags *pflag.FlagSet, args []string) error {
	config := &s.service
	inFleet := config.NATS.URL != ""
	switch {
	case !inFleet && (flags.Changed("capacity") || flags.Changed("name")):
		return errors.New("--capacity and --name are for a worker of a fleet; give --nats too")
	case config.Capacity < 0 || flags.Changed("capacity") && config.Capacity == 0:
		return errors.New("--capacity must be at least 1")
	case config.MaxCameras == notGiven:
		config.MaxCameras = map[bool]int{false: mostAlone, true: mostInFleet}[inFleet]
	}
	if !inFleet {
		config.Name, config.Capacity = "", 0 // as settings, they are for a fleet too
		return checkNATSFlags(flags, config.NATS)
	}
	host, _ := os.Hostname() // a name is only for people
	cores := cmp.Or(s.workers, runtime.GOMAXPROCS(0))
	accelerators := findAccelerators()
	config.Name, config.Devices = cmp.Or(config.Name, host), append([]string{count(cores, "core")}, accelerators...)
	config.Capacity = cmp.Or(config.Capacity, perCore*cores+perAccelerator*len(accelerators))

	// Settings are the machine's, and often meant for detect, so they alone never replace what a whole fleet runs.
	config.Follows = len(args) == 0 && len(s.pairs) == 0
	s.detection.VisitAll(func(flag *pflag.Flag) {
		config.Follows = config.Follows && !flag.Changed
	})
	dir := ""
	if len(args) > 0 {
		dir = filepath.Dir(args[0])
	}
	config.Unpack = func(packed []byte) (*graphs.Plan, error) {
		plan, err := graphs.Unpack(packed, dir)
		if err != nil {
			return nil, err
		}
		return plan, s.claimTrace(plan)
	}
	return nil
}

// findAccelerators returns those of the kind that has the most, since one GPU is often found by several drivers.
func findAccelerators() (most []string) {
	for _, kind := range device.Kinds() {
		all, _ := device.Find(kind) // none, then
		var names []string
		for _, found := range all {
			if !found.Emulated {
				names = append(names, found.Name)
			}
		}
		if len(names) > len(most) {
			most = names
		}
	}
	return most
}
