package wall

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/jsonline"
)

const (
	// linger is how long a request keeps a camera's pictures coming.
	linger = 3 * time.Second
	// shortestGap is the least time between one camera's pictures.
	shortestGap = time.Second / 15
	// cpuShare is the part of the engine's CPU budget that pictures may take, and mostCores the most that this comes to.
	cpuShare, mostCores = 0.05, 0.5
	// mostHeld is the most frames that wait to be encoded.
	mostHeld = 4
	// rateSpan is the time that a rate is measured over, and rateFrames the most frames.
	rateSpan, rateFrames = 5 * time.Second, 128
	// abandoned is how long a camera that gives no frames is remembered.
	abandoned = 10 * time.Minute
)

// feeds knows each camera's rate, who wants its pictures, and the latest of them.
type feeds struct {
	mu      sync.Mutex
	byName  map[string]*feed
	lastID  int64
	held    int
	painted bell

	// painting is held while a picture is made, so that they never take more than one core.
	painting sync.Mutex
}

type feed struct {
	// arrivals is empty for a camera of another worker.
	arrivals []time.Time
	// The times until which someone wants its pictures, and wants them large.
	wanted, wantedLarge time.Time
	// When a picture was last ordered, and when one since then was due but too many frames were held.
	ordered, missed time.Time
	busy            bool
	cost            time.Duration // of a picture, lately
	picture         *picture
	rules           map[string][]rule // by the node that has them
}

// picture is read-only, and shared by all viewers.
type picture struct {
	id    int64
	jpeg  []byte
	boxes jsonline.Line
	rules []rule
}

// order is leave to make one picture.
type order struct {
	feed  *feed
	large bool
}

func newFeeds() *feeds { return &feeds{byName: map[string]*feed{}, lastID: firstID()} }

// Forget drops what is known of a camera that has been removed.
func (w *Wall) Forget(source string) {
	w.feeds.mu.Lock()
	defer w.feeds.mu.Unlock()
	delete(w.feeds.byName, source)
}

// Rate is the frames of a camera that were analysed in a second, over the last five.
func (w *Wall) Rate(source string) float64 { return w.feeds.rate(source, time.Now()) }

func (s *feeds) count(name string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.byName[name]
	if f == nil {
		maps.DeleteFunc(s.byName, func(_ string, f *feed) bool {
			return len(f.arrivals) > 0 && now.Sub(f.arrivals[len(f.arrivals)-1]) > abandoned
		})
		f = &feed{rules: map[string][]rule{}}
		s.byName[name] = f
	}
	f.arrivals = append(f.arrivals, now)
	// Two are always kept, which gives a rate to a camera that is slower than the span.
	for len(f.arrivals) > rateFrames || len(f.arrivals) > 2 && now.Sub(f.arrivals[0]) > rateSpan {
		f.arrivals = f.arrivals[1:]
	}
}

func (s *feeds) rate(name string, now time.Time) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.byName[name]
	if f == nil || len(f.arrivals) < 2 {
		return 0
	}
	gaps := len(f.arrivals) - 1
	span := f.arrivals[gaps].Sub(f.arrivals[0])
	usual, silence := span/time.Duration(gaps), now.Sub(f.arrivals[gaps])
	if span <= 0 || silence > max(rateSpan, 2*usual) {
		return 0
	}
	return float64(gaps) / (span + max(0, silence-usual)).Seconds()
}

// order says whether a camera's frame is to become a picture. Cameras get equal rates,
// as high as keeps the time spent on all of them within their share of the CPU.
func (s *feeds) order(name string, workers int, now time.Time) (order, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.byName[name]
	if f == nil || now.After(f.wanted) || f.busy || now.Sub(f.ordered) < shortestGap {
		return order{}, false
	}
	round, ahead := time.Duration(0), 0
	for _, other := range s.byName {
		if now.Before(other.wanted) {
			round += other.cost
		}
		if now.Sub(other.missed) < linger && other.ordered.Before(f.ordered) {
			ahead++
		}
	}
	if now.Sub(f.ordered).Seconds()*min(cpuShare*float64(workers), mostCores) < round.Seconds() {
		return order{}, false
	}
	// Room is kept for those that missed their turn, or the last of a burst would never have one.
	if s.held == mostHeld {
		f.missed = now
	}
	if s.held+ahead >= mostHeld {
		return order{}, false
	}
	f.busy, f.ordered, f.missed = true, now, time.Time{}
	s.held++
	return order{f, now.Before(f.wantedLarge)}, true
}

// deliver ends an order. The picture is nil if it could not be made.
func (s *feeds) deliver(o order, p *picture, cost time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held--
	o.feed.busy, o.feed.cost = false, (3*cmp.Or(o.feed.cost, cost)+cost)/4
	if p != nil {
		s.lastID++
		p.id, p.rules, o.feed.picture = s.lastID, o.feed.copyRules(), p
		s.painted.ring()
	}
}

// look asks for the pictures of some cameras, and returns those that came after an id, the
// id to ask with next, and a channel that is closed when there may be more.
func (s *feeds) look(names []string, large string, after int64, now time.Time) (fresh []*picture, last int64, more <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		f := s.byName[name]
		if f == nil {
			continue
		}
		if now.After(f.wanted) {
			f.picture = nil // it is from when someone last looked
		}
		if f.wanted = now.Add(linger); name == large {
			f.wantedLarge = f.wanted
		}
		if f.picture != nil && (f.picture.id > after || after > s.lastID) {
			fresh = append(fresh, f.picture)
		}
	}
	return fresh, s.lastID, s.painted.wait()
}
