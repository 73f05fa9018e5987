package cmd_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/frameloom/frameloom/internal/fixture"
)

func get(url string) string {
	reply, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func TestMetrics(t *testing.T) {
	u := newUser(t)
	p := u.stall("--metrics", ":0")
	defer func() { must(t, p.Process.Signal(os.Interrupt)); p.wait(130, "") }()
	eventually(t, "results", func() bool { return strings.Count(p.stdout.String(), "\n") > 20 })
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(p.stderr.String())
	page := get("http://" + address + "/metrics")
	for _, want := range []string{
		`source_up{source="camera"} 1`, `source_frames_total{source="camera"} [1-9]`, `frames_damaged_total{source="camera"} 0`,
		`frame_latency_seconds_count{source="camera"} [1-9]`, `node_process_seconds_count{node="find/infer"} [1-9]`,
		`node_batch_size_sum{node="decode"} [1-9]`, `node_errors_total{node="out"} 0`,
		`edge_queue_length{edge="camera.packets -> decode.packets"} \d`, `device_memory_bytes{device="cpu"} \d`,
	} {
		if !regexp.MustCompile("\nframeloom_" + want).MatchString(page) {
			t.Errorf("no %s in:\n%s", want, page)
		}
	}
	rebound, err := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
	must(t, err)
	rebound.Host = "site.test"
	reply, err := http.DefaultClient.Do(rebound)
	must(t, err)
	if reply.Body.Close(); reply.StatusCode != http.StatusForbidden {
		t.Errorf("a foreign name got %s", reply.Status)
	}
	if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}

	t.Run("scraped by Prometheus", func(t *testing.T) {
		if _, err := exec.LookPath("prometheus"); err != nil {
			fixture.Missing(t, "prometheus on PATH")
		}
		free, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		must(t, free.Close())
		config := fixture.Write(t, u.path("prometheus.yml"), fmt.Sprintf(
			"scrape_configs: [{job_name: f, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", address))
		server := exec.Command("prometheus", "--config.file", config, "--storage.tsdb.path", u.path("tsdb"), "--web.listen-address", free.Addr().String())
		must(t, server.Start())
		defer func() { _, _ = server.Process.Kill(), server.Wait() }()
		eventually(t, "a sample", func() bool {
			return strings.Contains(get(fmt.Sprintf("http://%s/api/v1/query?query=frameloom_source_frames_total>20", free.Addr())), `"source":"camera"`)
		})
	})
}
