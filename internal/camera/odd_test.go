package camera_test

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
)

// rtspCamera starts an RTSP server of H.264, which calls play until the client leaves. It sends what play returns, on RTP's channel 0 or RTCP's 1.
func rtspCamera(t *testing.T, play func(i int) (channel byte, packet []byte)) string {
	const description = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=a\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
	return "rtsp://" + listen(t, nil, func(conn net.Conn) {
		requests := textproto.NewReader(bufio.NewReader(conn))
		for line := ""; !strings.HasPrefix(line, "PLAY"); {
			line, _ = requests.ReadLine()
			header, err := requests.ReadMIMEHeader()
			if err != nil {
				return
			}
			body := ""
			if strings.HasPrefix(line, "DESCRIBE") {
				body = description
			}
			fmt.Fprintf(conn, "RTSP/1.0 200 OK\r\nCSeq: %s\r\nSession: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\nContent-Length: %d\r\n\r\n%s", header.Get("CSeq"), len(body), body)
		}
		for i := 0; ; i++ {
			channel, packet := play(i)
			if _, err := conn.Write(append(binary.BigEndian.AppendUint16([]byte{'$', channel}, uint16(len(packet))), packet...)); err != nil {
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}) + "/a"
}

func TestFramesFlowWhateverTheirRTPStamps(t *testing.T) {
	t.Parallel()
	units := bytes.Split(fixture.Read(t, encoded(t, "raw.h264", h264+"-t 1")), []byte{0, 0, 1})[1:]
	for name, stampOf := range map[string]func(i uint32) uint32{
		"wrap":       func(i uint32) uint32 { return (i - 40) * 3600 },
		"repeat":     func(uint32) uint32 { return 7 },
		"back twice": func(i uint32) uint32 { return 1e8 + i*3600 - min(i/30, 2)*1e7 },
	} {
		run(t, name, func(t *testing.T) {
			h := watch(t, camera.Spec{URL: rtspCamera(t, func(i int) (byte, []byte) {
				header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{0x80, 0x80 | 96}, uint16(i)), stampOf(uint32(i)))
				return 0, slices.Concat(header, []byte("ssrc"), units[i%len(units)])
			})}).plays(100)
			if span := h.packets[99].pts - h.packets[1].pts; name == "wrap" && (span < 3*time.Second || span > 5*time.Second) {
				t.Errorf("a hundred frames span %v", span)
			}
		})
	}
}

func TestReportsAloneAreNoVideo(t *testing.T) {
	t.Parallel()
	report := append([]byte{0x80, 200, 0, 6}, bytes.Repeat([]byte{1}, 24)...)
	watch(t, camera.Spec{URL: rtspCamera(t, func(int) (byte, []byte) { return 1, report })}).refused("timed out: no video")
}

// adobeLogin starts an RTMP server with no streams, which says so only to a client that passes Adobe's challenge.
func adobeLogin(t *testing.T, username, password string) string {
	hash := func(text string) string {
		sum := md5.Sum([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	text := func(s string) string { return string(binary.BigEndian.AppendUint16(nil, uint16(len(s)))) + s }
	return "rtmp://" + listen(t, nil, func(conn net.Conn) {
		const handshake, chunk = 1536, 128
		_, _ = conn.Write(append([]byte{3}, make([]byte, 2*handshake)...))
		header := make([]byte, 1+2*handshake+12)
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		size := int(binary.BigEndian.Uint16(header[len(header)-7:]))
		connect := make([]byte, size+(size-1)/chunk)
		_, _ = io.ReadFull(conn, connect)
		connect = bytes.ReplaceAll(connect, []byte{0xc3}, nil)
		reason := "code=403 need auth; authmod=adobe"
		if answer := regexp.MustCompile(`challenge=(\w+)&response=(.{24})`).FindSubmatch(connect); answer != nil {
			if reason = "authmod=adobe ?reason=authfailed"; string(answer[2]) == hash(hash(username+"salt"+password)+"c"+string(answer[1])) {
				reason = "no such stream"
			}
		} else if bytes.Contains(connect, []byte("authmod=adobe")) {
			reason = "authmod=adobe ?reason=needauth&user=" + username + "&salt=salt&challenge=c"
		}
		reply := "\x02" + text("_error") + "\x00\x3f\xf0\x00\x00\x00\x00\x00\x00\x05\x03" + text("description") + "\x02" + text(reason) + "\x00\x00\x09"
		_, _ = conn.Write(append([]byte{3, 0, 0, 0, 0, 0, byte(len(reply)), 20, 0, 0, 0, 0}, reply...))
	}) + "/live/a"
}

func TestRTMPLogin(t *testing.T) {
	t.Parallel()
	for _, password := range []string{"plain", "p@ss :+%23"} {
		address := adobeLogin(t, "admin", password)
		watch(t, camera.Spec{URL: address, Username: "admin", Password: password}).refused("refuses to play")
		watch(t, camera.Spec{URL: address, Username: "admin", Password: marker}).refused("wrong user name or password")
	}
}

func TestConnectionsLeaveNoDescriptors(t *testing.T) {
	own := cameratest.NewCertificate(nil)
	server := cameratest.Start(t, cameratest.Options{UDP: true, RTMP: true, HLS: "fmp4", Certificate: own})
	door := server.Publish("door", encoded(t, "keys.mp4", h264+"-g 1"))
	specs := []camera.Spec{
		{URL: door.URL}, {URL: door.URL, Transport: "udp"}, {URL: server.URL("rtsps", "door"), Trust: own.PEM}, {URL: server.URL("rtmps", "door"), Trust: own.PEM},
		{URL: server.URL("https", "door"), Trust: own.PEM}, {URL: "loop:" + clip(t)},
	}
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	before := descriptors()
	for round := range 40 {
		var watchers []*watcher
		for _, spec := range specs {
			watchers = append(watchers, watch(t, spec))
		}
		// Most rounds stop them at some stage of connecting.
		time.Sleep(time.Duration(round) * time.Millisecond)
		for _, w := range watchers {
			if round%10 == 0 {
				w.plays(1)
			}
			w.stop()
		}
	}
	for deadline := time.Now().Add(2 * time.Second); descriptors() > before; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d descriptors have become %d", before, descriptors())
		}
	}
}
