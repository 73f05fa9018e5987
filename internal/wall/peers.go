package wall

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
)

// askFor is how long another worker may take over a question, which it may hold for longestPoll.
const askFor = longestPoll + 2*time.Second

// peers is the other workers of a fleet, which are asked for pictures, results and files only while somebody here looks.
// Those of its methods that a wall calls whatever it is do nothing if it is nil.
type peers struct {
	*Wall
	member *fleet.Member
	name   string
	life   context.Context

	askPictures fleet.Call[picturesWanted, picturesSent]
	askResults  fleet.Call[resultsWanted, []byte]
	askFile     fleet.Call[partWanted, partSent]

	mu       sync.Mutex
	fetching map[string]bool   // the workers whose pictures are being fetched
	guests   map[string]*guest // those who listen to this worker's results from another
}

// Join has the wall keep its events in a journal, and show the whole of a worker's fleet. Call it before anything else.
// Leave stores the last events, and closes the journal.
func (w *Wall) Join(member *fleet.Member, name string, journal *state.Journal, log *slog.Logger) (leave func()) {
	life, end := context.WithCancel(context.Background())
	w.history = &history{origin: member.ID, stored: journal, journal: w.journal, life: life, unkept: make(chan record, mostUnkept), stop: func() {}}
	if !member.Alone() {
		p := &peers{Wall: w, member: member, name: name, life: life, fetching: map[string]bool{}, guests: map[string]*guest{}}
		p.askPictures, p.askResults = fleet.Answer(member, "pictures", p.sendPictures), fleet.Answer(member, "results", p.sendResults)
		p.askFile, w.peers = fleet.Answer(member, "file", p.sendPart), p
	}
	var writer sync.WaitGroup
	writer.Go(func() { w.history.write(log) })
	return func() {
		end()
		writer.Wait()
		w.history.close()
	}
}

// view is empty while this worker is cut off.
func (p *peers) view() *fleet.View {
	if view, err := p.member.View(); err == nil {
		return view
	}
	return &fleet.View{}
}

// poll asks a worker once. After a failure it waits, so that a caller's loop does not spin.
func poll[Q, A any](ctx context.Context, ask fleet.Call[Q, A], worker string, question Q) A {
	limited, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	answer, err := ask(limited, worker, question)
	if err != nil {
		fleet.Pause(ctx, time.Second/2)
	}
	return answer
}
