package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/cmd"
	"github.com/frameloom/frameloom/deploy"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		os.Exit(cmd.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

var must = fixture.Must

// start runs a program until the test ends.
func start(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	var log fixture.Log
	process := exec.CommandContext(t.Context(), program, args...)
	process.Env, process.Stderr = env, &log
	must(t, process.Start())
	t.Cleanup(func() {
		if _ = process.Wait(); t.Failed() {
			t.Logf("%s said:\n%s", program, log.String())
		}
	})
}

// eventually waits for a check to have no complaint.
func eventually(t *testing.T, check func() (complaints []string)) {
	t.Helper()
	deadline := time.Now().Add(40 * time.Second)
	for complaints := check(); len(complaints) > 0; complaints = check() {
		if time.Sleep(300 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal(strings.Join(complaints, "\n"))
		}
	}
}

func call(t *testing.T, method, address, body string, reply any) (complaints []string) {
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address, strings.NewReader(body))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			return []string{address + ": " + response.Status}
		}
		if reply != nil {
			err = json.NewDecoder(response.Body).Decode(reply)
		}
	}
	if err != nil {
		return []string{err.Error()}
	}
	return nil
}

// redSquare goes down the picture and up again every two seconds.
const redSquare = "color=black:s=416x416:r=25[ground];color=red:s=32x32:r=25[square];[ground][square]overlay=x=192:y=192-64*cos(PI*t)"

const counting = `
nodes:
  camera: {unit: video_source}
  decode: {unit: decode}
  find: {unit: detect, with: {exact: true}}
  track: {unit: track}
  rules: {unit: rules, with: {lines: "middle = 0,0.53 1,0.53", zones: "all = 0,0 1,0 1,1 0,1"}}
  out: {unit: jsonl, with: {path: "-"}}
  hook: {unit: webhook, with: {url: "http://ABSENT/"}}
edges: [camera -> decode -> find -> track -> rules -> out, rules -> hook]`

func TestPrometheusHasDataForEveryQuery(t *testing.T) {
	program, dir := tool(t, "prometheus"), t.TempDir()
	fixture.FFmpeg(t, filepath.Join(dir, "clip.mp4"), "-f", "lavfi", "-i", redSquare, "-frames:v", "50", "-preset", "ultrafast")
	fixture.Write(t, filepath.Join(dir, "broken.mp4"), "no video")
	graph := fixture.Write(t, filepath.Join(dir, "graph.yaml"), strings.Replace(counting, "ABSENT", cameratest.FreeAddress(t), 1))
	service := cameratest.FreeAddress(t)
	start(t, fixture.ProgramEnv(t, t.TempDir(), onnxtest.RedCells{}.Build().Save(t)),
		os.Args[0], "serve", graph, "--listen", service, "--files", dir)
	for name, file := range map[string]string{"door": "clip.mp4", "yard": "clip.mp4", "dead": "broken.mp4"} {
		eventually(t, func() []string {
			return call(t, http.MethodPut, service+"/api/sources/"+name, fmt.Sprintf(`{"url": %q}`, "loop:"+filepath.Join(dir, file)), nil)
		})
	}

	config := strings.NewReplacer("15s", "500ms", "127.0.0.1:8420", service).Replace(string(fixture.Read(t, "prometheus.yml")))
	fixture.Write(t, filepath.Join(dir, "alerts.yml"), fixture.Read(t, "alerts.yml"))
	prometheus := cameratest.FreeAddress(t)
	start(t, nil, program, "--config.file", fixture.Write(t, filepath.Join(dir, "prometheus.yml"), config),
		"--storage.tsdb.path", t.TempDir(), "--web.listen-address", prometheus)
	haveData := func(queries ...string) {
		t.Helper()
		eventually(t, func() (complaints []string) {
			for _, query := range queries {
				type series struct{ Value [2]any }
				var reply struct{ Data struct{ Result []series } }
				complaints = append(complaints, call(t, http.MethodGet, prometheus+"/api/v1/query?query="+url.QueryEscape(query), "", &reply)...)
				if !slices.ContainsFunc(reply.Data.Result, func(s series) bool { return s.Value[1] != "NaN" }) {
					complaints = append(complaints, "no data for "+query)
				}
			}
			return complaints
		})
	}

	queries, err := deploy.Queries(time.Minute)
	if must(t, err); len(queries) < 30 {
		t.Fatalf("there are only %d queries", len(queries))
	}
	for label, names := range map[string]string{
		"source": "source_up source_frames_total source_reconnects_total frames_dropped_total frames_damaged_total frame_latency_seconds_bucket",
		"reason": "frames_dropped_total", "edge": "edge_queue_length", "device": "device_memory_bytes",
		"node": "node_process_seconds_bucket node_batch_size_bucket node_errors_total",
	} {
		for name := range strings.FieldsSeq(names) {
			queries = append(queries, fmt.Sprintf(`frameloom_%s{%s!=""}`, name, label))
		}
	}
	haveData(append(queries,
		`sum(frameloom_source_up) == 2`,
		`increase(frameloom_line_crossings_total{source="yard", line="middle", direction="out", class!=""}[1m]) > 0`,
		`frameloom_zone_objects{source="yard", zone="all", class!=""} > 0`,
		`count(rate(frameloom_frame_latency_seconds_count[1m]) > 0) == 2`,
		`ALERTS{alertname="FrameloomCameraDown", source="dead"} and on () count(ALERTS{alertname="FrameloomCameraDown"}) == 1`,
	)...)

	eventually(t, func() []string { return call(t, http.MethodDelete, service+"/api/sources/yard", "", nil) })
	haveData(`absent({source="yard"}) and on () frameloom_source_up{source="door"}`)
}
