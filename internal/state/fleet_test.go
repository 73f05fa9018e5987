package state_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/internal/state/disktest"
)

func TestAFleetOfOneKeepsItsCamerasWhenAFullDiskRestartsItsServer(t *testing.T) {
	disktest.Run(t, func(dir string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		quiet := slog.New(slog.DiscardHandler)
		store, err := state.Open(dir+"/state", quiet)
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		var held, runs atomic.Int64
		member, err := fleet.Join(fleet.Config{Store: store, Capacity: 9, Log: quiet, Run: func(cameras map[string]fleet.Camera) []<-chan struct{} {
			if runs.Add(1); held.Swap(int64(len(cameras))) > int64(len(cameras)) {
				t.Error("a camera was stopped")
			}
			return nil
		}})
		if err := errors.Join(err, store.Put(ctx, "a", state.Camera{URL: "1"})); err != nil {
			t.Fatal(err)
		}
		defer member.Close()
		holds := func(name string, since int64) {
			if member.Await(ctx, func(v *fleet.View) bool { return v.Cameras[name].Worker == member.ID && runs.Load() > since }) == nil {
				t.Fatal("it does not hold", name)
			}
		}
		member.Offer(ctx, "")
		holds("a", 0)
		time.Sleep(100 * time.Millisecond) // for its last step
		free, before := disktest.Fill(t), runs.Load()
		store.Fail()
		holds("a", before)
		free()
		if err := store.Put(ctx, "b", state.Camera{URL: "2"}); err != nil {
			t.Fatal(err)
		}
		holds("b", 0)
	})
}
