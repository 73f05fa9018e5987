package detect

import (
	"fmt"
	"hash/fnv"
	goimage "image"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/media"
)

// firstTrial is the frame with objects at which comparing begins, so that a few pictures do not pay for it.
const firstTrial = 3

// contest is the shortcuts for pictures of one fitted size, the most promising
// first. The first that has not lost is in use if it has passed, and else on trial.
type contest struct {
	mu     sync.Mutex
	trials []*trial
	// next returns the trial after that many, if there is one. It is nil once there is not.
	next   func(int) *trial
	seen   int  // frames with objects
	racing bool // a trial's speed is being measured
}

func (c *contest) current() *trial {
	for i := 0; i < len(c.trials) || c.grow(); i++ {
		if standing := c.trials[i].standing(); standing == Undecided || standing == Passed {
			return c.trials[i]
		}
	}
	return nil
}

func (c *contest) grow() bool {
	if c.next == nil {
		return false
	}
	t := c.next(len(c.trials))
	if t == nil {
		c.next = nil
		return false
	}
	c.trials = append(c.trials, t)
	return true
}

// engines are those of the CPU, the most promising first.
var engines = []inference.Engine{inference.Native, inference.OpenVINO, inference.ONNXRuntime}

// routes lists the shortcuts for a fitted size. It loads OpenVINO only if the caller gets that far.
func (d *detector) routes(fitted goimage.Point) iter.Seq[route] {
	return func(yield func(route) bool) {
		for _, size := range slices.Compact([]goimage.Point{fitted, {}}) {
			for _, engine := range engines {
				for _, precision := range d.precisions(engine) {
					if r := d.route(inference.Variant{Engine: engine, Precision: precision}, size); r != exactRoute && !yield(r) {
						return
					}
				}
			}
		}
	}
}

// precisions lists those in which an engine is worth a trial.
func (d *detector) precisions(engine inference.Engine) []inference.Precision {
	asked := d.Engine == string(engine)
	switch {
	case !asked && slices.Contains(engines, inference.Engine(d.Engine)):
		return nil
	case engine == inference.ONNXRuntime:
		return []inference.Precision{inference.F32}
	case engine == inference.Native:
		if !asked && (d.profile.family != yolox || !d.model.Folds() || inference.HasMatrixUnit()) {
			return nil
		}
		return inference.NativePrecisions()
	}
	if _, err := engine.Version(); err != nil {
		d.log.Debug("OpenVINO is not used", "why", err)
		return nil
	}
	switch { // OpenVINO's 32 bits are worth a trial only where it has nothing faster
	case !inference.HasBF16():
		return []inference.Precision{inference.F32}
	case asked:
		return []inference.Precision{inference.BF16, inference.F32}
	}
	return []inference.Precision{inference.BF16}
}

// route gives an engine the input of a fitted size, or of the model's own for zero.
func (d *detector) route(variant inference.Variant, fitted goimage.Point) route {
	p := d.profile
	recipe := tensor.Recipe{Size: fitted, Layout: p.layout}
	if fitted == (goimage.Point{}) {
		if variant.Engine == inference.ONNXRuntime || p.shortSide > 0 {
			return route{variant: variant}
		}
		recipe.Size = p.size // these engines are faster when they know the sides, or must
	}
	if p.layout == tensor.NCHW && (recipe.Size.X|recipe.Size.Y)%2 == 0 && d.model.Folds() {
		recipe.Layout, variant.Folded = tensor.Folded, true
	}
	variant.Input = [3]int(recipe.Shape()[1:])
	return route{variant, fitted}
}

func (d *detector) contestFor(frame *media.Frame) *contest {
	fitted := d.profile.fit(goimage.Pt(frame.Upright()))
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.contests[fitted]
	if c == nil {
		c = &contest{next: func(skip int) *trial {
			for r := range d.routes(fitted) {
				if skip--; skip < 0 {
					return d.recall(r, fitted)
				}
			}
			return nil
		}}
		d.contests[fitted] = c
	}
	return c
}

// ready reports whether a trial's route is loaded, and else has that done in the background. Compiling takes up to
// seconds, and live frames that waited for it would hold the workers of all cameras. Hold the contest's lock.
func (d *detector) ready(t *trial) bool {
	if t.loaded == nil {
		t.loaded = make(chan struct{})
		race := t.mustRace && t.Faster == nil
		d.loading.Go(func() {
			defer close(t.loaded)
			if d.model.Load(t.route.variant) == nil && race { // a failure is remembered, and met at first use
				_ = d.model.Load(d.rival(t.route).variant)
			}
		})
	}
	select {
	case <-t.loaded:
		return true
	default:
		return false
	}
}

// choose returns the route that a frame takes.
func (d *detector) choose(frame *media.Frame, live bool) route {
	if d.Exact {
		return exactRoute
	}
	c := d.contestFor(frame)
	c.mu.Lock()
	defer c.mu.Unlock()
	for t := c.current(); t != nil && t.standing() == Passed; t = c.current() {
		if live && !d.ready(t) {
			break
		}
		err := d.model.Load(t.route.variant)
		if err == nil {
			return t.route
		}
		d.log.Warn("a shortcut that once passed does not load", "shortcut", t.route, "error", err)
		t.Verdict = Unusable
	}
	return exactRoute
}

// try compares the shortcut on trial, if there is one, with the exact path's outputs for a frame.
func (d *detector) try(frame *media.Frame, outputs *media.Tensors, live bool) {
	if d.Exact || outputs.Note.(*note).route != exactRoute {
		return
	}
	exact, err := d.objects(outputs, frame, foundScore, nil)
	if err != nil || len(exact) == 0 || exact[0].Score <= sureScore {
		return
	}
	// The same boxes again, from a still scene or a second run on a clip, are no new evidence.
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, exact)
	c := d.contestFor(frame)
	t, race := d.enter(c, hash.Sum32(), live)
	if t == nil {
		return
	}

	fast, err := d.run(frame, t.route)
	faster := err == nil && race && d.race(frame, t.route)
	c.mu.Lock()
	defer c.mu.Unlock()
	if race {
		c.racing = false
	}
	if t.standing() == Undecided {
		if race && err == nil {
			t.Faster = &faster
		}
		d.record(t, hash.Sum32(), exact, fast, err)
	}
	if t.comparing--; t.comparing == 0 && t != c.current() && t.route.fitted != (goimage.Point{}) {
		_ = d.model.Unload(t.route.variant) // it only frees memory; other contests may use the model's own shape
	}
}

// record adds one frame's comparison to a trial, and announces the verdict if that brings one.
func (d *detector) record(t *trial, frame uint32, exact, fast []media.Object, err error) {
	if err != nil {
		d.log.Debug("cannot run", "shortcut", t.route, "why", err)
		t.Verdict, t.Why = Unusable, err.Error()
	} else if t.Verdict == Undecided {
		t.add(exact, fast)
		t.Verdict, t.Frames, t.unsaved = t.verdict(false), append(t.Frames, frame), true
	}
	if t.standing() == Undecided {
		return
	}
	d.log.Info(fmt.Sprintf("shortcut (%s): %s", t.route, t.summary()))
	if err == nil || t.Boxes == 0 { // an error of one that has run before may pass
		d.save(t)
	}
}

// enter returns the trial that a frame is evidence for, if any, and whether the caller is to measure its speed.
func (d *detector) enter(c *contest, frame uint32, live bool) (t *trial, race bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen++
	if t = c.current(); t == nil || t.standing() != Undecided || c.seen < firstTrial || c.racing || slices.Contains(t.Frames, frame) {
		return nil, false
	}
	// Cameras lend one worker at a time to a comparison.
	if live && (t.comparing > 0 || !d.ready(t)) {
		return nil, false
	}
	c.racing = t.mustRace && t.Faster == nil
	t.comparing++
	return t, c.racing
}

func (d *detector) rival(r route) route { return d.route(inference.Exact, r.fitted) }

// race reports whether a route on another engine is faster than ONNX Runtime with the same input.
// Which is, differs between CPUs and models.
func (d *detector) race(frame *media.Frame, r route) bool {
	routes := []route{r, d.rival(r)}
	least := []time.Duration{math.MaxInt64, math.MaxInt64}
	for round, began := 0, time.Now(); round < 2 || round < 6 && time.Since(began) < time.Second; round++ {
		for i, r := range routes {
			start := time.Now()
			if _, err := d.run(frame, r); err != nil {
				return true // with no rival, it wins; its own errors have been seen
			}
			least[i] = min(least[i], time.Since(start))
		}
	}
	return least[0] < least[1]
}
