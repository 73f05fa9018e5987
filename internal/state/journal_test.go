package state

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/frameloom/frameloom/internal/state/disktest"
)

func entriesOf(t *testing.T, j *Journal) (entries []string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := j.Follow(ctx, 0, func(entry []byte) { entries = append(entries, string(entry)) }, cancel); ctx.Err() == nil {
		t.Fatal(err)
	}
	return entries
}

func TestTheJournalKeepsTheLatestOfEachKind(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	j := s.Journal()
	if got := entriesOf(t, j); len(got) > 0 {
		t.Errorf("a new journal has %q", got)
	}
	must(t, j.Append(t.Context(), "rare", "rare", []byte("rare")))
	for n := range 2 * (journalLength + 5) {
		id := strconv.Itoa(n / 2) // each is repeated
		must(t, j.Append(t.Context(), "busy", id, []byte(id)))
	}
	j.Close()
	must(t, s.Close())
	j = open(t, dir).Journal()
	defer j.Close()
	if got := entriesOf(t, j); len(got) != journalLength+1 || !slices.Equal(got[:3], []string{"rare", "5", "6"}) {
		t.Errorf("there are %d entries, from %q", len(got), got[:3])
	}
}

func TestTheJournalOutlastsAFullDisk(t *testing.T) {
	disktest.Run(t, func(dir string) {
		j := open(t, dir+"/state").Journal()
		defer j.Close()
		must(t, j.Append(t.Context(), "kind", "1", []byte("before")))
		free := disktest.Fill(t)
		full(t, j.Append(t.Context(), "kind", "2", make([]byte, 100_000)))
		free()
		must(t, j.Append(t.Context(), "kind", "3", []byte("after")))
		if got := entriesOf(t, j); !slices.Equal(got, []string{"before", "after"}) {
			t.Errorf("got %.20q", got)
		}
	})
}
