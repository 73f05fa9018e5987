// Command digits is the frameloom command line with two more units, which graph.yaml makes into an HTTP service.
//
//	go run ./examples/digits run examples/digits/graph.yaml --set model=mnist.onnx
//	curl --data-binary @seven.png localhost:8080
package main

import (
	"errors"
	"image/color"
	"os"
	"slices"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

type greyTensor struct {
	Frames  flowunit.In[*media.Frame]
	Tensors flowunit.Out[*media.Tensors]
}

func (u *greyTensor) Process(item flowunit.Item) error {
	picture, err := u.Frames.Get(item).Image()
	if err != nil {
		return err
	}
	size := picture.Bounds().Size()
	tensor, err := media.NewTensor(item.Node().Device, media.Float32, media.Shape{1, 1, size.Y, size.X})
	if err != nil {
		return err
	}
	values := media.Values[float32](tensor)
	for i := range values {
		values[i] = float32(color.GrayModel.Convert(picture.At(i%size.X, i/size.X)).(color.Gray).Y) / 255
	}
	u.Tensors.Put(item, &media.Tensors{List: []media.Tensor{tensor}})
	return nil
}

type reading struct {
	Digit int `json:"digit"`
}

func readDigit(outputs *media.Tensors) (reading, error) {
	if first := outputs.List[0]; first.Element != media.Float32 || first.Shape.Count() != 10 {
		return reading{}, errors.New("the model does not give ten scores")
	}
	scores := media.Values[float32](outputs.List[0])
	return reading{slices.Index(scores, slices.Max(scores))}, nil
}

func init() {
	flowunit.Register[greyTensor](flowunit.Spec{Name: "grey_tensor", Concurrent: true, Help: "Makes a tensor of a frame's grey levels, from 0 to 1."})
	flowunit.RegisterFunc("read_digit", "Names the digit with the highest score.", readDigit)
}

func main() { os.Exit(cmd.Main(os.Args[1:])) }
