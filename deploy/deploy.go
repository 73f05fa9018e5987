// Package deploy has the files that watch a service: prometheus.yml, alerts.yml and the dashboard grafana.json.
package deploy

import (
	_ "embed"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
)

var (
	//go:embed grafana.json
	dashboard []byte
	//go:embed alerts.yml
	alerts []byte

	threshold = regexp.MustCompile(`\s(==|>) [\d.]+$`)
)

// Queries returns the PromQL of every panel, with all cameras chosen and rates over a window, and of
// every alert, without its threshold. So each has data while a service analyses a camera that has a line and a zone, and its receiver of events is away.
func Queries(window time.Duration) (queries []string, _ error) {
	var (
		board struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		rules struct {
			Groups []struct{ Rules []struct{ Expr string } }
		}
	)
	if err := errors.Join(json.Unmarshal(dashboard, &board), yaml.Unmarshal(alerts, &rules)); err != nil {
		return nil, err
	}
	variables := strings.NewReplacer("$instance", ".*", "$source", ".*", "$__rate_interval", window.String(), "$__range", window.String())
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, threshold.ReplaceAllString(rule.Expr, ""))
		}
	}
	return queries, nil
}
