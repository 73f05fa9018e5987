package detect

import (
	"errors"
	"fmt"
	goimage "image"
	"log/slog"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// detector is a model, how to read it, and the state of its shortcuts. The nodes of a detect share one.
type detector struct {
	ModelOptions
	model   *inference.Model
	profile *profile
	host    device.Device
	log     *slog.Logger

	mu       sync.Mutex
	contests map[goimage.Point]*contest // by fitted size, of which there are five at most
	loading  sync.WaitGroup
}

func shareDetector(node *flowunit.Node, options ModelOptions) (*detector, error) {
	model, err := inference.Share(node, options.Model)
	if err != nil {
		return nil, err
	}
	d, err := flowunit.Share(node, options, func() (*detector, error) { return newDetector(model, options, node.Host, node.Log) })
	if err != nil {
		return nil, err
	}
	if node.Live { // or cameras' frames would wait for it
		if err := model.Load(inference.Exact); err != nil {
			return nil, err
		}
	}
	for _, path := range d.profile.files {
		node.Files.Reads(path)
	}
	node.DependsOn(d.profile.String())
	return d, nil
}

func newDetector(model *inference.Model, options ModelOptions, host device.Device, log *slog.Logger) (*detector, error) {
	if engine := inference.Engine(options.Engine); engine == inference.OpenVINO || engine == inference.Native {
		if _, err := engine.Version(); err != nil {
			return nil, err
		}
	}
	profile, err := recognise(model, host)
	if err != nil {
		return nil, err
	}
	return &detector{ModelOptions: options, model: model, profile: profile, host: host, log: log, contests: map[goimage.Point]*contest{}}, nil
}

// Close saves the comparisons that have not reached a verdict, for the next run to go on with.
func (d *detector) Close() error {
	d.loading.Wait()
	for _, c := range d.contests {
		if t := c.current(); t != nil && t.unsaved {
			d.save(t)
		}
	}
	return nil
}

// route is a way from a frame to the model's outputs.
type route struct {
	variant inference.Variant
	// fitted is the size of an input that is fitted to the picture, or zero for the model's own.
	fitted goimage.Point
}

var exactRoute = route{variant: inference.Exact}

func (r route) String() string {
	shape := "own shape"
	if r.fitted != (goimage.Point{}) {
		shape = fmt.Sprintf("%dx%d", r.fitted.X, r.fitted.Y)
	}
	return fmt.Sprintf("%s, %s, %s", shape, r.variant.Engine, r.variant.Precision)
}

// objects reads a model's outputs, in pixels of the upright frame. Masks are costly, so only those that masked chooses get one.
func (d *detector) objects(outputs *media.Tensors, frame *media.Frame, conf float32, masked func(*media.Object) bool) ([]media.Object, error) {
	n, ok := outputs.Note.(*note)
	if !ok {
		return nil, errors.New("detect_boxes needs tensors that began at a detect_input")
	}
	found, err := d.profile.decode(outputs.List, n.recipe.Size, conf)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", d.model.Path, err)
	}
	width, height := frame.Upright()
	in := n.recipe.Picture
	scaleX, scaleY := float32(width)/float32(in.Dx()), float32(height)/float32(in.Dy())
	objects := make([]media.Object, 0, len(found))
	for _, c := range found {
		seen := within(c.Box, in)
		if seen.Empty() {
			continue
		}
		c.Box = media.Box{Left: seen.Left * scaleX, Top: seen.Top * scaleY, Width: seen.Width * scaleX, Height: seen.Height * scaleY}.Clip(width, height)
		for i := range c.Points {
			p := &c.Points[i]
			p.X, p.Y = (p.X-float32(in.Min.X))*scaleX, (p.Y-float32(in.Min.Y))*scaleY
		}
		if objects = append(objects, c.Object); d.profile.family == yolov8Masks && masked != nil && masked(&objects[len(objects)-1]) {
			seen.Left, seen.Top = seen.Left+float32(in.Min.X), seen.Top+float32(in.Min.Y)
			objects[len(objects)-1].Mask = d.profile.mask(outputs.List, c.cell, seen)
		}
	}
	return objects, nil
}

// run takes a frame along a route on the CPU, outside the graph, for a comparison.
func (d *detector) run(frame *media.Frame, r route) ([]media.Object, error) {
	inputs, err := d.hostInput(frame, r)
	if err != nil {
		return nil, err
	}
	defer inputs.Release()
	outputs, err := d.model.Run(r.variant, d.host, inputs)
	if err != nil {
		return nil, err
	}
	defer outputs[0].Release()
	return d.objects(outputs[0], frame, foundScore, nil)
}
