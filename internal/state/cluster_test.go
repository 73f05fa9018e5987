package state

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"testing"

	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
)

func TestEditsOfSeveralWorkersAllCount(t *testing.T) {
	cluster := natstest.Start(t, 3, "")
	want, stores := Camera{Params: map[string]string{}}, make([]*Store, 3)
	var all sync.WaitGroup
	for i, server := range cluster.Servers {
		s, err := Connect(natsconn.Config{URL: server.URL}, slog.New(slog.DiscardHandler))
		must(t, err)
		defer s.Close()
		stores[i] = s
		for n := range 5 {
			param := fmt.Sprint(i, n)
			want.Params[param] = "set"
			all.Go(func() {
				_, err := s.Edit(t.Context(), "door", func(stored *Camera) (*Camera, error) {
					c := Camera{Params: map[string]string{param: "set"}}
					if stored != nil {
						maps.Copy(c.Params, stored.Params)
					}
					return &c, nil
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	all.Wait()
	if holds(t, stores[0], map[string]Camera{"door": want}); stores[0].Replicas() != 3 {
		t.Errorf("there are %d replicas", stores[0].Replicas())
	}
	refusal := errors.New("no")
	if _, err := stores[1].Edit(t.Context(), "door", func(*Camera) (*Camera, error) { return nil, refusal }); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	must(t, stores[1].Delete(t.Context(), "door"))
	holds(t, stores[2], map[string]Camera{})
}
