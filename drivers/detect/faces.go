package detect

import (
	"fmt"
	"image"

	"github.com/frameloom/frameloom/media"
)

const (
	// YuNet finds faces that are from about 20 to 400 pixels high. Within these sides, no close-up is too large for it.
	faceShortSide, faceLongSide = 384, 640
	faceOverlap                 = 0.3
	landmarks                   = 5
)

// faceOutputs are YuNet's, each of which it has for the strides 8, 16 and 32.
var faceOutputs = [...]struct {
	name    string
	columns int
}{{"cls", 1}, {"obj", 1}, {"bbox", 4}, {"kps", 2 * landmarks}}

// faceOutputNames lists those of one stride after those of another.
func faceOutputNames() (list []string) {
	for stride := 8; stride <= 32; stride *= 2 {
		for _, output := range faceOutputs {
			list = append(list, fmt.Sprintf("%s_%d", output.name, stride))
		}
	}
	return list
}

// areFaces reports whether shapes, in the order of [faceOutputNames], are YuNet's for an input.
func areFaces(shapes []media.Shape, size image.Point) bool {
	for i, shape := range shapes {
		_, cells := cellsAt(size, 8<<(i/len(faceOutputs)))
		if len(shape) != 3 || shape[1] != cells || shape[2] != faceOutputs[i%len(faceOutputs)].columns {
			return false
		}
	}
	return true
}

// decodeFaces scores by the product of class and objectness, as for YOLO. OpenCV reports its root, of which the usual conf would let false faces through.
func decodeFaces(values func(output int) []float32, size image.Point, conf float32) (found []candidate) {
	for level := range 3 {
		first := level * len(faceOutputs)
		classes, boxes, places := values(first), values(first+2), values(first+3)
		across, _ := cellsAt(size, 8<<level)
		for cell, objectness := range values(first + 1) {
			score := objectness * classes[cell]
			if !(score >= conf) {
				continue
			}
			x, y, stride := float32(cell%across), float32(cell/across), float32(int(8)<<level)
			b, p := boxes[4*cell:], places[2*landmarks*cell:]
			face := media.Object{Score: score, Points: make([]media.Point, landmarks)}
			face.Box = centred((b[0]+x)*stride, (b[1]+y)*stride, exp(b[2])*stride, exp(b[3])*stride)
			for i := range face.Points {
				face.Points[i] = media.Point{X: (p[2*i] + x) * stride, Y: (p[2*i+1] + y) * stride, Score: score}
			}
			found = append(found, candidate{Object: face})
		}
	}
	return found
}
