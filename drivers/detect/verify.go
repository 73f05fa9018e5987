package detect

import (
	"fmt"
	goimage "image"
	"sync"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// Description is how a model is read.
type Description struct {
	Family string
	// Input says how a picture becomes the model's input.
	Input string
	// Classes is 0 if the outputs do not tell; Names is nil if nothing names them.
	Classes int
	Names   []string
}

// Describe recognises a model, or returns the error that detecting with it would.
func Describe(model *inference.Model, host device.Device) (Description, error) {
	p, err := recognise(model, host)
	if err != nil {
		return Description{}, err
	}
	size, order := fmt.Sprintf("%dx%d", p.size.X, p.size.Y), "rgb"
	if p.shortSide > 0 {
		size = fmt.Sprintf("short side %d, long side at most %d", p.shortSide, p.longSide)
	}
	if p.colours.BGR {
		order = "bgr"
	}
	return Description{
		Family: string(p.family), Classes: p.classes, Names: p.names,
		Input: fmt.Sprintf("%s, resize %s, channels %s, scale %.6g, mean %v, std %v, pad %g",
			size, p.resize, order, p.colours.Scale, p.colours.Mean, p.colours.Std, p.colours.Pad),
	}, nil
}

// Verifier is a sink that takes each frame along the exact path and every
// shortcut. Add it to a graph with [VerifierSpec]. When it is closed, the
// verdicts that it has reached replace those in the cache.
type Verifier struct {
	Frames flowunit.In[*media.Frame]
	ModelOptions

	detector *detector
	mu       sync.Mutex
	rows     map[goimage.Point][]*Comparison
	sizes    []goimage.Point
}

// VerifierSpec declares a [Verifier].
var VerifierSpec = flowunit.Spec{Kind: flowunit.Map, Concurrent: true}

// Comparison is how one path did.
type Comparison struct {
	// Path names the exact path or a shortcut.
	Path   string
	Frames int
	// Time is spent from frame to boxes, over all frames.
	Time time.Duration
	Agreement
	Verdict Verdict
	Why     string

	trial *trial
}

// Open implements [flowunit.Opener].
func (v *Verifier) Open(node *flowunit.Node) (err error) {
	v.rows = map[goimage.Point][]*Comparison{}
	if v.detector, err = shareDetector(node, v.ModelOptions); err == nil {
		v.detector.model.WantScores(foundScore)
	}
	return err
}

func (v *Verifier) rowsFor(frame *media.Frame) []*Comparison {
	d := v.detector
	width, height := frame.Upright()
	fitted := d.profile.fit(goimage.Pt(width, height))
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.rows[fitted] == nil {
		rows := []*Comparison{{Path: fmt.Sprintf("exact, on pictures like %dx%d", width, height), trial: &trial{route: exactRoute}}}
		for r := range d.routes(fitted) {
			_ = d.model.Load(r.variant) // now, so that it is not timed; the first frame meets any error again
			rows = append(rows, &Comparison{Path: r.String(), trial: d.recall(r, fitted)})
		}
		v.rows[fitted], v.sizes = rows, append(v.sizes, fitted)
	}
	return v.rows[fitted]
}

// Process implements [flowunit.Processor].
func (v *Verifier) Process(item flowunit.Item) error {
	frame := v.Frames.Get(item)
	var exact []media.Object
	for i, row := range v.rowsFor(frame) {
		start := time.Now()
		found, err := v.detector.run(frame, row.trial.route)
		took := time.Since(start)
		if i == 0 && err != nil {
			return err
		} else if i == 0 {
			exact = found
		}
		v.mu.Lock()
		if err != nil {
			row.Verdict, row.Why = Unusable, err.Error()
		} else {
			row.add(exact, found)
			row.Frames, row.Time = row.Frames+1, row.Time+took
		}
		v.mu.Unlock()
	}
	return nil
}

// Close reaches the verdicts.
func (v *Verifier) Close() error {
	for _, rows := range v.rows {
		for _, row := range rows[1:] {
			if row.Verdict == "" {
				row.Verdict = row.verdict(true)
			}
			if t := row.trial; row.Verdict != Undecided {
				t.Verdict, t.Why, t.Agreement = row.Verdict, row.Why, row.Agreement
				v.detector.save(t)
			}
		}
	}
	return nil
}

// Comparisons returns, after the run, the exact path and then its shortcuts, for each shape of picture that was met.
func (v *Verifier) Comparisons() []*Comparison {
	var all []*Comparison
	for _, size := range v.sizes {
		all = append(all, v.rows[size]...)
	}
	return all
}
