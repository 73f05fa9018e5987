package detect

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/frameloom/frameloom/media"
)

const (
	// overlap is the IoU above which the weaker of two boxes of a class is dropped.
	overlap = 0.45
	// mostCandidates bounds the work of that, which grows with their square.
	mostCandidates = 5000
)

// candidate is an object, and the cell of a YOLOv8 output that has its joints or the weights of its mask.
type candidate struct {
	media.Object
	cell int
}

// decode returns the objects with at least the score conf, by falling score, in pixels of an input of that size. It leaves out masks.
func (p *profile) decode(outputs []media.Tensor, size image.Point, conf float32) ([]candidate, error) {
	shapes := make([]media.Shape, len(p.outputs))
	for i, index := range p.outputs {
		if index >= len(outputs) || outputs[index].Element != media.Float32 {
			return nil, fmt.Errorf("its outputs are not those of %s", p.family)
		}
		shapes[i] = outputs[index].Shape
	}
	if classes, ok := p.classesIn(p.family, shapes, size); !ok || classes != p.classes {
		return nil, fmt.Errorf("outputs of %s are not those of %s for a %dx%d input", shapes, p.family, size.X, size.Y)
	}
	values := func(output int) []float32 { return media.Values[float32](outputs[p.outputs[output]]) }
	columns, limit := shapes[0][2], float32(overlap)
	var found []candidate
	switch p.family {
	case yolox, yoloxDecoded, yolov5:
		found = decodeRows(values(0), columns, conf, p.family == yolox, size)
	case yolov8, yolov8Pose, yolov8Masks:
		found = decodeColumns(values(0)[:(4+p.classes)*columns], columns, conf)
	case endToEnd:
		found = decodeEndToEnd(values(0), conf)
	case detr, detrSigmoid:
		found = decodeQueries(values(0), values(1), columns, conf, p.family == detr, size)
	case yunet:
		found, limit = decodeFaces(values, size, conf), faceOverlap
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.Score, a.Score) })
	if found = found[:min(len(found), mostCandidates)]; p.family == endToEnd || p.family.isDETR() {
		return found, nil
	}
	if found = suppress(found, limit); p.family == yolov8Pose {
		for i := range found {
			found[i].Points = p.joints(outputs, &found[i])
		}
	}
	return found, nil
}

// classesIn returns the number of classes in the outputs that a family reads, which is 0
// if it cannot tell, or false if the family has no such outputs for that input.
func (p *profile) classesIn(f family, shapes []media.Shape, size image.Point) (int, bool) {
	if len(shapes[0]) != 3 || f.isDETR() && (len(shapes[1]) != 3 || shapes[1][2] != 4) {
		return 0, false
	}
	rows, columns := shapes[0][1], shapes[0][2]
	switch f {
	case yolox, yoloxDecoded:
		return columns - 5, columns > 5 && isGrid(rows, size)
	case yolov5:
		return columns - 5, columns > 5 && rows%3 == 0 && isGrid(rows/3, size)
	case yolov8, yolov8Pose, yolov8Masks:
		if f == yolov8Pose {
			rows -= p.pose[0] * p.pose[1]
		}
		if f == yolov8Masks {
			if len(shapes[1]) != 4 || image.Pt(shapes[1][3], shapes[1][2]) != size.Div(prototypeStride) {
				return 0, false
			}
			rows -= shapes[1][1]
		}
		return rows - 4, rows > 4 && isGrid(columns, size)
	case yunet:
		return 1, areFaces(shapes, size)
	case endToEnd:
		return 0, columns == 6
	case detr:
		return columns - 1, columns > 1
	default:
		return columns, columns > 0
	}
}

func cellsAt(size image.Point, stride int) (across, all int) {
	across = (size.X + stride - 1) / stride
	return across, across * ((size.Y + stride - 1) / stride)
}

// isGrid reports whether that is the number of cells at strides 8 to 32, or 8 to 64.
func isGrid(cells int, size image.Point) bool {
	for stride := 8; stride <= 64; stride *= 2 {
		_, all := cellsAt(size, stride)
		if cells -= all; cells == 0 && stride >= 32 {
			return true
		}
	}
	return false
}

func centred(x, y, width, height float32) media.Box {
	return media.Box{Left: x - width/2, Top: y - height/2, Width: width, Height: height}
}

func best(scores []float32) (class int, score float32) {
	score = scores[0]
	for i, s := range scores {
		if s > score {
			class, score = i, s
		}
	}
	return class, score
}

func exp(x float32) float32 { return float32(math.Exp(float64(x))) }

// decodeRows reads rows of centre, size, objectness and class scores. If raw, the first four are relative to a cell.
func decodeRows(values []float32, columns int, conf float32, raw bool, size image.Point) (found []candidate) {
	for index := range len(values) / columns {
		row := values[index*columns:][:columns]
		if !(row[4] >= conf) { // no class can raise it, and nearly all cells end here
			continue
		}
		class, score := best(row[5:])
		if score *= row[4]; !(score >= conf) {
			continue
		}
		box := centred(row[0], row[1], row[2], row[3])
		if raw {
			cell, stride := index, 8
			across, all := cellsAt(size, stride)
			for cell >= all {
				cell, stride = cell-all, stride*2
				across, all = cellsAt(size, stride)
			}
			s := float32(stride)
			box = centred((row[0]+float32(cell%across))*s, (row[1]+float32(cell/across))*s, exp(row[2])*s, exp(row[3])*s)
		}
		found = append(found, candidate{Object: media.Object{Class: class, Score: score, Box: box}})
	}
	return found
}

// decodeColumns reads a row each of centre, size and every class, going through memory in order.
func decodeColumns(values []float32, cells int, conf float32) (found []candidate) {
	at := map[int]int{} // from a cell to its object
	for class := range len(values)/cells - 4 {
		for cell, score := range values[(4+class)*cells:][:cells] {
			if !(score >= conf) {
				continue
			}
			if i, seen := at[cell]; !seen {
				at[cell] = len(found)
				box := centred(values[cell], values[cells+cell], values[2*cells+cell], values[3*cells+cell])
				found = append(found, candidate{media.Object{Class: class, Score: score, Box: box}, cell})
			} else if score > found[i].Score {
				found[i].Class, found[i].Score = class, score
			}
		}
	}
	return found
}

// decodeEndToEnd reads rows of two corners, score and class.
func decodeEndToEnd(values []float32, conf float32) (found []candidate) {
	for row := range slices.Chunk(values, 6) {
		if row[4] >= conf && row[5] >= 0 {
			box := media.Box{Left: row[0], Top: row[1], Width: row[2] - row[0], Height: row[3] - row[1]}
			found = append(found, candidate{Object: media.Object{Class: int(row[5] + 0.5), Score: row[4], Box: box}})
		}
	}
	return found
}

// decodeQueries reads logits, and boxes as shares of the input. With softmax, the last logit means no object.
func decodeQueries(logits, boxes []float32, columns int, conf float32, softmax bool, size image.Point) (found []candidate) {
	width, height := float32(size.X), float32(size.Y)
	for query := range min(len(logits)/columns, len(boxes)/4) {
		row := logits[query*columns:][:columns]
		class, logit := best(row)
		score := 1 / (1 + exp(-logit))
		if softmax {
			class, logit = best(row[:columns-1])
			sum := float32(0)
			for _, other := range row {
				sum += exp(other - logit)
			}
			score = 1 / sum
		}
		if b := boxes[query*4:]; score >= conf {
			found = append(found, candidate{Object: media.Object{Class: class, Score: score, Box: centred(b[0]*width, b[1]*height, b[2]*width, b[3]*height)}})
		}
	}
	return found
}

// suppress keeps, of objects sorted by falling score, those that no kept one of their class overlaps.
func suppress(sorted []candidate, limit float32) []candidate {
	kept := sorted[:0]
	for _, o := range sorted {
		if !slices.ContainsFunc(kept, func(k candidate) bool { return k.Class == o.Class && k.Box.IoU(o.Box) > limit }) {
			kept = append(kept, o)
		}
	}
	return kept
}
