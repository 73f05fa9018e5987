// Command floor times decoding alone and the model alone, each on every core at
// once and with no graph around it, and prints the milliseconds a frame of one core as JSON.
//
// Usage: floor YOLOX_MODEL CLIP, for a 16:9 clip.
package main

import (
	"errors"
	"fmt"
	"image"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

var host = cpu.New()

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: floor YOLOX_MODEL CLIP")
	}
	decoding, err := onEveryCore(func() (int, error) { return decode(os.Args[2], nil) })
	if err != nil {
		log.Fatal(err)
	}
	model, err := timeModel(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("{\"decode\": %.3f, \"model\": %.3f}\n", decoding, model)
}

func onEveryCore(work func() (frames int, err error)) (ms float64, err error) {
	var group errgroup.Group
	counts, start := make([]int, runtime.GOMAXPROCS(0)), time.Now()
	for i := range counts {
		group.Go(func() (err error) {
			counts[i], err = work()
			return err
		})
	}
	err = group.Wait()
	return time.Since(start).Seconds() * 1000 / float64(counts[0]), err
}

// decode goes through a clip or, given first, only up to its first frame.
func decode(clip string, first func(*media.Frame) error) (frames int, err error) {
	demuxer, err := ffmpeg.OpenFile(clip)
	if err != nil {
		return 0, err
	}
	defer demuxer.Close()
	var decoder *ffmpeg.Decoder
	for {
		packet, err := demuxer.Read()
		if errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return 0, err
		}
		native := packet.Native.(*ffmpeg.Packet)
		if decoder == nil {
			if decoder, err = ffmpeg.NewDecoder(native.Codec, 1, host); err != nil {
				return 0, err
			}
			defer decoder.Close()
		}
		err = decoder.Send(native, true)
		packet.Release()
		for more := true; more && err == nil; {
			if _, more, err = decoder.Receive(); more && first != nil {
				return 1, withFrame(decoder, first)
			}
		}
		if frames++; err != nil {
			return 0, err
		}
	}
}

func withFrame(decoder *ffmpeg.Decoder, use func(*media.Frame) error) error {
	frame, err := decoder.Take()
	if err != nil {
		return err
	}
	defer frame.Release()
	return use(frame)
}

// timeModel returns the time of the fastest engine on the fitted input.
func timeModel(path, clip string) (float64, error) {
	model, err := inference.Open(path, runtime.GOMAXPROCS(0))
	if err != nil {
		return 0, err
	}
	defer model.Close()
	recipe := tensor.Recipe{
		Size: image.Pt(416, 256), Picture: image.Rect(0, 0, 416, 234), Layout: tensor.Folded, Element: media.Float32,
		Colours: tensor.Colours{BGR: true, Scale: 1, Std: [3]float64{1, 1, 1}, Pad: 114},
	}
	input := &media.Tensors{List: make([]media.Tensor, 1)}
	if _, err := decode(clip, func(frame *media.Frame) (err error) {
		input.List[0], err = recipe.Tensor(host, frame)
		return err
	}); err != nil {
		return 0, err
	}
	variants := []inference.Variant{inference.Exact, {Engine: inference.OpenVINO, Precision: inference.F32}}
	if inference.HasBF16() {
		variants[1].Precision = inference.BF16
	}
	for _, precision := range inference.NativePrecisions() {
		variants = append(variants, inference.Variant{Engine: inference.Native, Precision: precision})
	}
	model.WantScores(0.1) // as detect does
	least := math.Inf(1)
	for _, variant := range variants {
		variant.Input, variant.Folded = [3]int(recipe.Shape()[1:]), true
		for _, calls := range []int{10, 300} { // the first round loads it
			ms, err := onEveryCore(func() (int, error) {
				for range calls {
					outputs, err := model.Run(variant, host, input)
					if err != nil {
						return 0, err
					}
					outputs[0].Release()
				}
				return calls, nil
			})
			if err != nil {
				return 0, err
			}
			least = min(least, ms)
		}
	}
	return least, nil
}
