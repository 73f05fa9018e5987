package deliver

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/metrics"
)

// absent is a receiver that comes back at some time.
type absent struct {
	until time.Time
	tries int
	got   []string
}

func (a *absent) connect(context.Context) error {
	if a.tries++; time.Now().Before(a.until) {
		return syscall.ECONNREFUSED
	}
	return nil
}

func (a *absent) send(_ context.Context, e *event) error { a.got = append(a.got, e.ID); return nil }
func (*absent) close()                                   {}

func TestABrokerAwayForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log fixture.Log
		began := time.Now()
		to := &absent{until: began.Add(time.Minute)}
		node := &flowunit.Node{Name: "out", Context: t.Context(), Closing: t.Context(), Log: slog.New(slog.NewTextHandler(&log, nil)), Metrics: metrics.New()}
		c, err := newCourier(node, to, &sink{Limit: 1000, Timeout: time.Second, Drain: 10 * time.Second})
		var want []string
		for n := 0; n < 600 && err == nil; n++ {
			want, err = append(want, fmt.Sprint(n)), c.accept(fmt.Appendf(nil, `{"id":"%d"}`, n), false)
			time.Sleep(100 * time.Millisecond)
		}
		if err != nil || time.Since(began) != time.Minute {
			t.Fatalf("the camera took %s, with %v", time.Since(began), err)
		}
		if err := c.close(); err != nil || !slices.Equal(to.got, want) || time.Since(to.until) > longestPause {
			t.Errorf("after %s: %v, and the broker has %v", time.Since(began), err, to.got)
		}
		if to.tries > 25 || strings.Count(log.String(), "\n") > 3 {
			t.Errorf("%d tries, and the log is\n%s", to.tries, &log)
		}
	})
}
