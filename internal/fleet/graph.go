package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/internal/state"
)

// remembered is the number of earlier graphs that are recognised.
const remembered = 200

// ErrOvertaken says that the fleet's graph was replaced by another worker meanwhile.
var ErrOvertaken = errors.New("another worker has just replaced the fleet's graph; try again")

// Graph is the one that all workers run.
type Graph struct {
	// Revision is 0 while the fleet has none.
	Revision uint64          `json:"-"`
	Packed   json.RawMessage `json:"packed"`
	// Digests are those of this graph and the ones before it, the newest last.
	Digests []string `json:"digests"`
}

func digest(packed []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(packed)) }

// Was reports whether a packed graph is the fleet's, or has been.
func (g Graph) Was(packed []byte) bool { return slices.Contains(g.Digests, digest(packed)) }

// Is reports whether a packed graph is the fleet's now.
func (g Graph) Is(packed []byte) bool {
	return len(g.Digests) > 0 && g.Digests[len(g.Digests)-1] == digest(packed)
}

// Share makes a packed graph, which is JSON, the fleet's in place of old, and returns its revision.
func (m *Member) Share(ctx context.Context, old Graph, packed []byte) (revision uint64, refused error) {
	t := m.current()
	if t == nil {
		return 0, ErrCutOff
	}
	if limit := t.js.Conn().MaxPayload() - int64(32*len(old.Digests)+512); int64(len(packed)) > limit {
		return 0, fmt.Errorf("the graph and its files take %d bytes, and the NATS servers take %d; raise their max_payload", len(packed), limit)
	}
	earlier := slices.DeleteFunc(slices.Clone(old.Digests), func(d string) bool { return d == digest(packed) })
	next := &record{Graph: &Graph{Packed: packed, Digests: append(earlier[max(0, len(earlier)-remembered):], digest(packed))}}
	err := state.Persist(ctx, func(ctx context.Context) (err error) {
		if revision, err = t.write(ctx, graphKey, next, old.Revision); !overtaken(err) {
			return err
		}
		// By the same graph, perhaps: from a worker that started with this one, or by a write whose answer was lost.
		entry, err := t.control.bucket.Get(ctx, graphKey)
		if err != nil {
			return err
		}
		now, _ := t.control.decode(entry.Value())
		if revision = entry.Revision(); now.Graph == nil || !now.Graph.Is(packed) {
			refused = ErrOvertaken
		}
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("%w, so the graph may or may not have been shared: %s", state.ErrUnreachable, err.Error())
	}
	t.control.reach(ctx, revision)
	return revision, refused
}
