package detect_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func faceModel(t *testing.T) string { return fixture.Data(t, "models/yunet_n_dynamic.onnx") }

func TestFacesAgreeWithOpenCV(t *testing.T) {
	pictures, _ := filepath.Glob(fixture.Data(t, "coco/images") + "/*.jpg")
	pictures = append(pictures, fixture.FFmpeg(t, t.TempDir()+"/face.png", "-i", fixture.Data(t, "video/face.mkv"), "-frames:v", "1"))
	var overlaps, offsets []float64
	for i, faces := range answers(t, "faces", faceModel(t), pictures...) {
		if faces = slices.DeleteFunc(faces, func(a answer) bool { return a.Score <= 0.5 }); len(faces) == 0 {
			continue
		}
		got := detect(t, pictures[i], options{"model": faceModel(t), "exact": true, "classes": "face"})
		must(t, got.err)
		for _, want := range faces {
			at := slices.IndexFunc(got.frames[0], func(o media.Object) bool { return o.Box.IoU(want.Box) > 0.7 && len(o.Points) == 5 })
			if at < 0 {
				t.Errorf("%s: no face at %v", pictures[i], want.Box)
				continue
			}
			face := got.frames[0][at]
			overlaps = append(overlaps, float64(face.Box.IoU(want.Box)))
			for j, point := range face.Points {
				offsets = append(offsets, apartBy(point, want.Points[j])/float64(want.Box.Height))
			}
		}
	}
	if len(overlaps) < 20 {
		t.Fatalf("only %d faces", len(overlaps))
	}
	slices.Sort(overlaps)
	slices.Sort(offsets)
	overlap, offset := overlaps[len(overlaps)/2], offsets[len(offsets)/2]
	if t.Logf("%d faces; median IoU %.3f; landmarks off by %.4f of the height", len(overlaps), overlap, offset); overlap < 0.95 || offset > 0.01 {
		t.Error("they differ too much")
	}
}

func TestTheExampleLeavesNoFaceToBeFound(t *testing.T) {
	newCache(t)
	in, out := t.TempDir(), t.TempDir()
	clips := map[string]string{"plain.mp4": "null", "close up.mp4": "crop=90:120:270:30,scale=720:960"}
	for name, filter := range clips {
		fixture.FFmpeg(t, filepath.Join(in, name), "-i", fixture.Data(t, "video/face.mkv"), "-frames:v", "4", "-vf", filter)
	}
	g, err := graphs.Load(fixture.Root() + "/examples/blur_faces.yaml")
	must(t, err)
	plan, err := g.Check(graphs.Set{"source": graphs.ValueOf(in), "model": graphs.ValueOf(faceModel(t)), "video": graphs.ValueOf(out + "/")})
	must(t, err)
	videotest.Runner{}.Run(t, plan).Clean(t)
	for folder, want := range map[string]int{in: 4, out: 0} {
		paths, _ := filepath.Glob(folder + "/*.mp4")
		if len(paths) != len(clips) {
			t.Fatalf("the videos are %s", strings.Join(paths, ", "))
		}
		for _, path := range paths {
			got := detect(t, path, options{"model": faceModel(t), "exact": true, "conf": 0.5})
			if faces := slices.Concat(got.frames...); got.err != nil || len(got.frames) != 4 || len(faces) != want {
				t.Errorf("%s: %d frames with the faces %+v, and error %v", path, len(got.frames), faces, got.err)
			}
		}
	}
}
