package ffmpeg

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
)

// endsMidway reports whether a file stops inside one of its container's own
// units. FFmpeg takes that for the end unless the unit is a video packet.
// Whatever is not understood counts as whole.
func endsMidway(path, format string) bool {
	check, ok := map[string]func(*io.SectionReader) bool{
		"mov,mp4,m4a,3gp,3g2,mj2": cutMP4, "avi": cutAVI, "flv": cutFLV, "mpegts": cutTS,
	}[format]
	if !ok {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && check(io.NewSectionReader(file, 0, info.Size()))
}

// overruns steps over units from at, and reports whether the last passes the end by more than slack.
// length gets a unit's first 16 bytes, filled up with zeros, and returns 0 if it cannot tell.
func overruns(file *io.SectionReader, at, slack int64, length func(head []byte) int64) bool {
	for head := make([]byte, 16); at < file.Size(); {
		n, _ := file.ReadAt(head, at)
		clear(head[n:])
		step := length(head)
		if step <= 0 || step > math.MaxInt64-at {
			return false
		}
		at += step
	}
	return at > file.Size()+slack
}

func cutMP4(file *io.SectionReader) bool {
	kind := ""
	over := overruns(file, 0, 0, func(head []byte) int64 {
		kind = string(head[4:8])
		if size := binary.BigEndian.Uint32(head); size != 1 {
			return int64(size)
		}
		return int64(binary.BigEndian.Uint64(head[8:]))
	})
	return over && (kind == "moof" || kind == "mdat") // anything else may be a maker's trailer
}

func cutAVI(file *io.SectionReader) bool {
	// Some writers count the header in its own size, and one that could not seek leaves the size open.
	const header = 8
	return overruns(file, 0, header+1, func(head []byte) int64 {
		size := binary.LittleEndian.Uint32(head[4:])
		if string(head[:4]) != "RIFF" || size == math.MaxUint32 {
			return 0
		}
		return header + int64(size) + int64(size&1)
	})
}

func cutFLV(file *io.SectionReader) bool {
	const first, header, footer, audio, video, script = 13, 11, 4, 8, 9, 18
	return overruns(file, first, footer, func(head []byte) int64 {
		if kind := head[0]; kind != audio && kind != video && kind != script {
			return 0
		}
		return header + int64(binary.BigEndian.Uint32(head)&0xffffff) + footer
	})
}

// cutTS finds the last packets by their sync bytes, since a recording may also begin inside one.
func cutTS(file *io.SectionReader) bool {
	const inARow, sync = 5, 0x47
	tail := make([]byte, inARow*204)
	if _, err := file.ReadAt(tail, file.Size()-int64(len(tail))); err != nil {
		return false
	}
	synced := func(back, stride int) bool {
		for i := range inARow {
			if tail[len(tail)-back-i*stride] != sync {
				return false
			}
		}
		return true
	}
	// Packets of 192 bytes have their extra four in front.
	if synced(188, 188) || synced(188, 192) || synced(204, 204) {
		return false
	}
	for _, stride := range []int{188, 192, 204} {
		for back := 1; back <= stride; back++ {
			if synced(back, stride) {
				return true
			}
		}
	}
	return false
}

// cutPicture reports whether data is a JPEG or PNG picture without its end.
func cutPicture(data []byte) bool {
	if rest, ok := bytes.CutPrefix(data, []byte("\x89PNG\r\n\x1a\n")); ok {
		for len(rest) >= 8 && string(rest[4:8]) != "IEND" {
			rest = rest[min(int64(len(rest)), 12+int64(binary.BigEndian.Uint32(rest))):]
		}
		return len(rest) < 8
	}
	rest, ok := bytes.CutPrefix(data, []byte{0xff, 0xd8})
	// The segments before the scan are stepped over, as a thumbnail in one has an end of its own.
	for ok && len(rest) >= 4 && rest[0] == 0xff && rest[1] != 0xda && rest[1] != 0xff {
		rest = rest[min(len(rest), 2+int(binary.BigEndian.Uint16(rest[2:]))):]
	}
	return ok && !bytes.Contains(rest, []byte{0xff, 0xd9})
}
