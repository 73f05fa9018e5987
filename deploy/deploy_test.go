package deploy_test

import (
	"os/exec"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func tool(t *testing.T, name string) string {
	t.Helper()
	for _, place := range []string{name, fixture.Root() + "/.native/tools/bin/" + name} {
		if path, err := exec.LookPath(place); err == nil {
			return path
		}
	}
	fixture.Missing(t, name)
	return ""
}

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	fixture.Output(t, tool(t, "promtool"), "check", "config", "--lint-fatal", "prometheus.yml")
	fixture.Output(t, tool(t, "promtool"), "test", "rules", "testdata/alerts_test.yml")
}
