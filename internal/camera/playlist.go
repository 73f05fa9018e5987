package camera

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	byteOrderMark = "\ufeff"
	playlistMark  = "#EXTM3U"

	maxPlaylist    = 4 << 20 // bytes
	longestSegment = time.Minute

	errPlaylist failure = "the HLS playlist is malformed"
)

// playlist is what matters of an HLS playlist (RFC 8216). It has either a variant or segments.
type playlist struct {
	url      *url.URL // after redirects; its names are relative to this
	variant  string   // the one with the most pixels, and then the most bits
	segments []segment
	target   time.Duration // the length of the longest segment
	ended    bool
}

// part is a file, or a range of its bytes.
type part struct{ name, span string }

type segment struct {
	part
	sequence int64
	header   part // what fragmented MP4 needs first
}

func readPlaylist(from *url.URL, r io.Reader) (*playlist, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxPlaylist+1))
	text := strings.TrimPrefix(string(content), byteOrderMark)
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxPlaylist:
		return nil, failure(fmt.Sprintf("the HLS playlist is over the limit of %d MiB", maxPlaylist>>20))
	case !strings.HasPrefix(text, playlistMark):
		return nil, errPlaylist
	}
	p := &playlist{url: from, target: time.Second}
	var (
		next            segment
		gap             bool
		rangeEnd        int64
		variant         map[string]string
		pixels, bitrate int64
	)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch tag, value, _ := strings.Cut(line, ":"); {
		case tag == "#EXT-X-STREAM-INF":
			variant = attributes(value)
		case tag == "#EXT-X-TARGETDURATION":
			p.target = max(1, time.Duration(min(number(value), int64(longestSegment/time.Second)))) * time.Second
		case tag == "#EXT-X-MEDIA-SEQUENCE":
			next.sequence = number(value)
		case tag == "#EXT-X-MAP":
			values := attributes(value)
			next.header.name = values["uri"]
			next.header.span, _ = byteRange(values["byterange"], 0)
		case tag == "#EXT-X-BYTERANGE":
			next.span, rangeEnd = byteRange(value, rangeEnd)
		case tag == "#EXT-X-KEY" && attributes(value)["method"] != "NONE":
			return nil, failure("HLS with encrypted segments is not supported")
		case tag == "#EXT-X-GAP":
			gap = true
		case tag == "#EXT-X-ENDLIST":
			p.ended = true
		case line == "" || line[0] == '#':
		case variant != nil:
			width, height, _ := strings.Cut(variant["resolution"], "x")
			size, bits := number(width)*number(height), number(variant["bandwidth"])
			if p.variant == "" || size > pixels || size == pixels && bits > bitrate {
				p.variant, pixels, bitrate = line, size, bits
			}
			variant = nil
		default:
			if next.name = line; !gap {
				p.segments = append(p.segments, next)
			}
			next.sequence, next.span, gap = next.sequence+1, "", false
		}
	}
	return p, nil
}

// number reads the whole part of a number, or gives 0.
func number(text string) int64 {
	whole, _, _ := strings.Cut(strings.TrimSpace(text), ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	return max(0, n)
}

// byteRange turns LENGTH[@START] into HTTP's form. Without its own, it starts at start.
func byteRange(text string, start int64) (span string, end int64) {
	if text == "" {
		return "", start
	}
	length, offset, found := strings.Cut(text, "@")
	if found {
		start = number(offset)
	}
	end = start + number(length)
	return fmt.Sprintf("%d-%d", start, end-1), end
}
