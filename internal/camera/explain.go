package camera

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

// failure is an error whose text is known to hold no secret.
type failure = ffmpeg.Failure

const (
	errTimedOut   failure = "timed out"
	errNoKeyFrame failure = "its video has no key frame that can be decoded"
	errStill      failure = "the URL gives a still picture, not video: use the camera's RTSP or MJPEG address"
	errRedirects  failure = "the server redirects too many times"
)

// explain words an error for users. Libraries quote URLs and servers' replies in theirs,
// so the text of one that is not known here is dropped rather than searched for secrets.
func (c *connection) explain(err error, opened bool) error {
	if c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	switch known, _ := errors.AsType[failure](err); {
	case known == errTimedOut && opened:
		return fmt.Errorf("%w: no video for %v", known, c.patience)
	case known == errTimedOut:
		return fmt.Errorf("%w: no answer in %v", known, c.patience)
	case known == ffmpeg.ErrCredentials && !c.hasCredentials():
		return fmt.Errorf("%w: the camera asks for them, and none were given", known)
	case known != "":
		return known
	}
	if why := explainTLS(err); why != "" {
		return why
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case is[*net.DNSError](err):
		return ffmpeg.ErrNoHost
	case ended && opened:
		return failure("the stream ended")
	case ended, errno == syscall.ECONNRESET, errno == syscall.EPIPE, errno == syscall.EIO && schemeOf(c.spec.URL) != "":
		if !opened && strings.HasPrefix(schemeOf(c.spec.URL), "rtmp") {
			return failure("the server closed the connection, which in RTMP usually means no such stream, or a wrong user name or password")
		}
		return failure("the server closed the connection")
	case errno == syscall.ENOTTY:
		return failure("it is not a V4L2 camera")
	case errno != 0:
		return errno
	}
	return failure("the server's reply makes no sense: check the URL's scheme and port")
}

func (c *connection) hasCredentials() bool {
	u, err := c.spec.target()
	return err == nil && (u.User != nil || u.RawQuery != "")
}

func explainTLS(err error) failure {
	const pin = "; to accept it, give the camera's certificate as trust"
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case is[x509.HostnameError](err):
		return "certificate not trusted: it is for another host name" + pin
	case isInvalid && invalid.Reason == x509.Expired:
		return "certificate not trusted: it has expired, or is not valid yet" + pin
	case is[*tls.CertificateVerificationError](err):
		return "certificate not trusted: no trusted authority vouches for it" + pin + ", or its authority's"
	case is[tls.RecordHeaderError](err):
		return "the server does not speak TLS on this port"
	}
	return ""
}

func is[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}
