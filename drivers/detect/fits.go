package detect

import (
	"slices"
	"strings"

	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/yamltext"
	"github.com/frameloom/frameloom/media"
)

// readPose reads how many joints a model has, and reports whether anything says so.
func (r *recogniser) readPose() bool {
	said := r.sidecar.Points
	if said == nil && (yamltext.Decode([]byte(r.Metadata["kpt_shape"]), &said) != nil || !isPose(said)) {
		r.pose = cocoPose
		return false
	}
	r.pose = pose(said)
	return true
}

// classesAs finds the outputs that a family reads, and the classes in them.
func (r *recogniser) classesAs(f family) (int, bool) {
	var names []string
	switch r.outputs = []int{0}; {
	case f == yunet:
		r.outputs, names = nil, faceOutputNames()
	case f.isDETR() && r.transformer != nil:
		r.outputs, names = nil, []string{"logits", "pred_boxes"}
	case f.isDETR() || f == yolov8Masks:
		r.outputs = []int{0, 1}
	}
	for _, name := range names {
		r.outputs = append(r.outputs, r.outputNamed(name))
	}
	var shapes []media.Shape
	for _, i := range r.outputs {
		if i < 0 || i >= len(r.shown) || r.shown[i].Element != media.Float32 && r.shown[i].Element != media.Float16 {
			return 0, false
		}
		shapes = append(shapes, r.shown[i].Shape)
	}
	return r.classesIn(f, shapes, r.size)
}

// fits reports whether everything in the file agrees with a family. Shapes
// alone do not tell families apart; the last steps of the graph do.
func (r *recogniser) fits(f family) bool {
	classes, ok := r.classesAs(f)
	task := r.Metadata["task"]
	if task == "" && r.hasPose {
		task = yolov8Pose.task()
	}
	if !ok || task != "" && task != f.task() || r.names != nil && classes > 0 && len(r.names) != classes {
		return false
	}
	if f == yunet {
		return true
	}
	if f.isDETR() {
		return r.transformer != nil && r.transformer.allows(f)
	}
	// Older YOLOv5 exports also give their three raw heads. Any other output holds what boxes would leave out.
	if slices.ContainsFunc(r.shown[len(r.outputs):], func(v onnx.Value) bool { return len(v.Shape) != 5 }) {
		return false
	}
	steps := r.LastSteps(r.shown[0].Name)
	selects := r.Uses("TopK", "NonMaxSuppression")
	appliesGrid := steps["Add"] || steps["Sub"] || steps["Mul"] || steps["Div"]
	switch f {
	case yolox:
		return !selects && steps["Sigmoid"] && !appliesGrid && !steps["Exp"]
	case yoloxDecoded:
		return !selects && appliesGrid && steps["Exp"]
	case yolov5, yolov8Masks:
		return !selects && appliesGrid && !steps["Exp"]
	case yolov8Pose:
		return !selects && appliesGrid && !steps["Exp"] && task != ""
	case yolov8:
		return !selects && appliesGrid && !steps["Exp"] && (r.names != nil || r.endsInScores())
	default:
		return selects || strings.EqualFold(r.Metadata["end2end"], "true")
	}
}

// endsInScores tells a YOLOv8 detector from the kinds that add key points or angles after the classes.
func (r *recogniser) endsInScores() bool {
	last := r.Producer(r.shown[0].Name)
	if last == nil || last.Op != "Concat" || len(last.Inputs) == 0 {
		return false
	}
	scores := r.Producer(last.Inputs[len(last.Inputs)-1])
	return scores != nil && scores.Op == "Sigmoid"
}
