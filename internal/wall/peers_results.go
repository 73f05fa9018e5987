package wall

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/fleet"
)

// resultsGap is the least time between two requests for a worker's results, each of which brings all since the last.
const resultsGap = 50 * time.Millisecond

type resultsWanted struct{ Listener, Source string }

// guest listens from another worker, and is forgotten when it stops asking.
type guest struct {
	listener
	expiry *time.Timer
}

// gatherResults adds other workers' results to a listener's, until stop is called.
func (p *peers) gatherResults(l *listener) (stop func()) {
	if p == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(p.life)
	wanted := resultsWanted{rand.Text(), l.source}
	var all sync.WaitGroup
	from := func(ctx context.Context, worker string) {
		for again := true; again; again = fleet.Pause(ctx, resultsGap) {
			if p.results.relay(l, nil) { // or else they pile up there, where those that are dropped are counted
				p.results.relay(l, poll(ctx, p.askResults, worker, wanted))
			}
		}
	}
	all.Go(func() {
		asked := map[string]context.CancelFunc{}
		for again := true; again; again = fleet.Pause(ctx, time.Second/2) {
			view, before := p.view(), asked
			asked = map[string]context.CancelFunc{}
			for _, w := range view.Workers {
				if w.ID == p.member.ID || l.source != "" && view.Cameras[l.source].Worker != w.ID {
					continue
				}
				if asked[w.ID] = before[w.ID]; asked[w.ID] == nil {
					ctx, cancel := context.WithCancel(ctx)
					asked[w.ID] = cancel
					all.Go(func() { from(ctx, w.ID) })
				}
				delete(before, w.ID)
			}
			for _, cancel := range before {
				cancel()
			}
		}
	})
	return func() { cancel(); all.Wait() }
}

func (p *peers) sendResults(ctx context.Context, wanted resultsWanted) []byte {
	const stay = patience + askFor // its own viewer may take that long over a write
	p.mu.Lock()
	g := p.guests[wanted.Listener]
	if g == nil || !g.expiry.Reset(stay) {
		g = &guest{listener: listener{source: wanted.Source, ready: make(chan struct{}, 1)}}
		stop := sync.OnceFunc(p.results.listen(&g.listener))
		p.guests[wanted.Listener], g.expiry = g, time.AfterFunc(stay, func() {
			stop()
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.guests[wanted.Listener] == g {
				delete(p.guests, wanted.Listener)
			}
		})
	}
	p.mu.Unlock()
	select {
	case <-g.ready:
	case <-time.After(longestPoll):
	case <-ctx.Done():
	}
	return p.results.take(&g.listener)
}
