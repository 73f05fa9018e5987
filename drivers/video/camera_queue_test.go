package video

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

type counted struct{ live *int }

func (c counted) Release() { *c.live-- }

// play runs a script against a queue: K and p are a key frame and another packet, each 100 ms after the last,
// B is a packet of 20 MiB, _ is a second's pause, < takes a packet and R rewinds. It gives the packets taken.
func play(t *testing.T, script string) string {
	var (
		q      packetQueue
		now    time.Duration
		number int64
		live   int
		got    []string
	)
	for _, step := range script {
		switch step {
		case '_':
			now += time.Second
		case 'R':
			q.rewind()
		case '<':
			if _, at, ok := q.take(now); ok {
				got = append(got, fmt.Sprint(map[bool]string{true: "!"}[at.Resumes], at.Number, map[bool]string{true: "r"}[at.Replayed]))
			}
		default:
			now, live = now+100*time.Millisecond, live+1
			q.push(queued{&media.Packet{Data: make([]byte, map[rune]int{'B': 20 << 20}[step]), Native: counted{&live}}, step == 'K', number, now})
			number++
		}
	}
	summary := fmt.Sprintf("%s; dropped %d, kept %d", strings.Join(got, " "), q.dropped, len(q.packets))
	if q.skipTo(len(q.packets)); live != 0 || q.bytes != 0 {
		t.Errorf("%s: %d packets and %d bytes are left", script, live, q.bytes)
	}
	return summary
}

func TestPacketQueue(t *testing.T) {
	for script, want := range map[string]string{
		"Kpp<<<<Kp<<":             "0 1 2 3 4; dropped 0, kept 2",
		"Kpppppppp<<":             "0 1; dropped 0, kept 9",
		"K<p<__p<":                "0 1 2; dropped 0, kept 3",  // a camera that pauses loses nothing
		"K<ppppppKppppp<<":        "0 !7 8; dropped 6, kept 6", // a reader that lags goes on from a key frame
		"K<pp_<ppp<Kp<<":          "0 !6 7; dropped 5, kept 2", // or waits for one
		"KppKppKppKppKppKppKppKp": "; dropped 12, kept 11",     // and without a reader, little is kept
		"KpKp<<<<pR<<<":           "0 1 2 3 2r 3r 4; dropped 0, kept 3",
		"K<B<B<p<K<":              "0 1 2 3 4; dropped 0, kept 1", // key frames that are far apart cost a current reader nothing
		"K<B<B<pR<p<K<":           "0 1 2 !5; dropped 2, kept 1",
		"K<BB<pK<":                "0 !4; dropped 3, kept 1",
	} {
		if got := play(t, script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestLiveTimeFollowsArrivalWhereStampsAreNotCredible(t *testing.T) {
	const frame, wrap = 40 * time.Millisecond, (1 << 32) * time.Second / 90000
	for name, stamp := range map[string]func(i time.Duration) time.Duration{
		"steady":         func(i time.Duration) time.Duration { return time.Hour + i*frame },
		"repeating":      func(i time.Duration) time.Duration { return min(i, 50) * frame },
		"jumping back":   func(i time.Duration) time.Duration { return i % 100 * frame },
		"jumping ahead":  func(i time.Duration) time.Duration { return i*frame + i/100*time.Hour },
		"wrapping":       func(i time.Duration) time.Duration { return (wrap - time.Second + i*frame) % wrap },
		"without stamps": func(time.Duration) time.Duration { return ffmpeg.NoTime },
	} {
		line, live, picks := timeline{fps: 5, frameTime: frame}, liveState{}, 0
		for i := range time.Duration(300) {
			before := line.now
			live.packet.At = i * frame
			if live.advance(&line, stamp(i)); line.pick() {
				picks++
			}
			if line.now != i*frame || i > 0 && line.now <= before {
				t.Fatalf("%s: frame %d is at %s", name, i, line.now)
			}
		}
		if picks != 60 {
			t.Errorf("%s: %d frames were picked, want 60", name, picks)
		}
	}
}
