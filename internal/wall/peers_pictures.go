package wall

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/frameloom/frameloom/internal/jsonline"
)

type picturesWanted struct {
	Names, Large []string
	After        int64
}

type picturesSent struct {
	Pictures []pictureSent
	Last     int64
}

type pictureSent struct {
	Source string
	JPEG   []byte
	Boxes  json.RawMessage
	Rules  []rule
}

// fetchPictures sees that those of other workers' cameras come into the feeds, once for all viewers here.
func (p *peers) fetchPictures(names []string) {
	if p == nil {
		return
	}
	view := p.view()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		worker := view.Cameras[name].Worker
		if worker == "" || worker == p.member.ID {
			continue
		}
		if p.feeds.want(name, time.Now()); !p.fetching[worker] {
			p.fetching[worker] = true
			go p.fetchFrom(worker)
		}
	}
}

func (p *peers) fetchFrom(worker string) {
	for after := int64(0); ; {
		view := p.view()
		p.mu.Lock()
		names, large := p.feeds.wantedOf(func(name string) bool { return view.Cameras[name].Worker == worker }, time.Now())
		over := len(names) == 0 || p.life.Err() != nil
		if over {
			delete(p.fetching, worker)
		}
		if p.mu.Unlock(); over {
			return
		}
		sent := poll(p.life, p.askPictures, worker, picturesWanted{names, large, after})
		after = sent.Last
		for _, s := range sent.Pictures {
			p.feeds.receive(&picture{jpeg: s.JPEG, boxes: jsonline.Line{Source: s.Source, RawMessage: s.Boxes}, rules: s.Rules})
		}
	}
}

func (p *peers) sendPictures(ctx context.Context, wanted picturesWanted) (sent picturesSent) {
	for _, name := range wanted.Large {
		p.feeds.look([]string{name}, name, wanted.After, time.Now())
	}
	fresh, last := p.awaitPictures(ctx, wanted.Names, "", wanted.After)
	for _, f := range fresh {
		sent.Pictures = append(sent.Pictures, pictureSent{f.boxes.Source, f.jpeg, f.boxes.RawMessage, f.rules})
	}
	sent.Last = last
	return sent
}

// want makes room for the pictures of another worker's camera.
func (s *feeds) want(name string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byName[name]; f == nil {
		s.byName[name] = &feed{wanted: now.Add(linger), rules: map[string][]rule{}}
	} else if now.After(f.wanted) {
		f.wanted, f.picture = now.Add(linger), nil
	}
}

// wantedOf returns those of some cameras that are wanted, and wanted large. It forgets other workers' that no longer are.
func (s *feeds) wantedOf(among func(name string) bool, now time.Time) (names, large []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byName, func(_ string, f *feed) bool { return len(f.arrivals) == 0 && now.After(f.wanted) })
	for name, f := range s.byName {
		if now.Before(f.wanted) && among(name) {
			if names = append(names, name); now.Before(f.wantedLarge) {
				large = append(large, name)
			}
		}
	}
	return names, large
}

// receive takes another worker's picture.
func (s *feeds) receive(p *picture) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byName[p.boxes.Source]; f != nil {
		s.lastID++
		p.id, f.picture = s.lastID, p
		s.painted.ring()
	}
}
