package deliver

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/textfile"
)

// largestPEM bounds a file of certificates, keys or credentials.
const largestPEM = 1 << 20

// protocol is a unit's schemes and their ports, without TLS and with it.
type protocol struct{ unit, plain, secure, port, securePort string }

func (p protocol) String() string { return p.plain + ":// or " + p.secure + "://" }

// endpoint is how to reach a receiver and log in there. None of its errors quotes an option.
type endpoint struct {
	Username string        `option:"username" help:"The user's name, unless it is in the URL."`
	Password string        `option:"password" help:"The password as it is, with no percent-encoding."`
	Trust    flowunit.Path `option:"trust" help:"A PEM file of the certificates to trust, in place of the system's."`
	Cert     flowunit.Path `option:"cert" help:"A PEM file with a client certificate."`
	Key      flowunit.Path `option:"key" help:"A PEM file with that certificate's key, unless it is in the same file."`

	// url has no login, which is in user and secret.
	url          *url.URL
	user, secret string
	address      string
	secure       bool
	tls          *tls.Config
}

func (e *endpoint) parse(text string, p protocol) error {
	const advice = "; percent-encode a password in it, or give that as the option password"
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil:
		return errors.New("url is not a valid URL" + advice)
	case u.Scheme != p.plain && u.Scheme != p.secure:
		return fmt.Errorf("url must start with %s", p)
	case u.Hostname() == "":
		return errors.New("url has no host")
	case u.User != nil && e.Username != "":
		return errors.New("there is a user both in url and in username")
	case strings.Contains(u.Fragment, "@") || p != webProtocol && strings.Contains(u.RequestURI(), "@"): // what looks like the host is a user
		return errors.New("url has an @ after its host" + advice)
	case e.Key != "" && e.Cert == "":
		return errors.New("key needs cert")
	}
	if e.secure = u.Scheme == p.secure; !e.secure && e.Trust+e.Cert != "" {
		return fmt.Errorf("trust and cert are for TLS, so url must start with %s://", p.secure)
	}
	port := cmp.Or(u.Port(), p.port)
	if e.secure {
		port = cmp.Or(u.Port(), p.securePort)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("the port in url must be from 1 to 65535")
	}
	inURL, _ := u.User.Password()
	if inURL != "" && e.Password != "" {
		return errors.New("there is a password both in url and in password")
	}
	e.user, e.secret = cmp.Or(u.User.Username(), e.Username), cmp.Or(inURL, strings.TrimRight(e.Password, "\r\n"))
	u.User, e.url, e.address = nil, u, net.JoinHostPort(u.Hostname(), port)
	return nil
}

// load reads the files for TLS.
func (e *endpoint) load() error {
	e.tls = &tls.Config{ServerName: e.url.Hostname()}
	if e.Trust != "" {
		text, err := readPEM("trust", e.Trust)
		if err != nil {
			return err
		}
		if e.tls.RootCAs = x509.NewCertPool(); !e.tls.RootCAs.AppendCertsFromPEM(text) {
			return errors.New("trust holds no certificate: it must be PEM text, from -----BEGIN CERTIFICATE----- on")
		}
	}
	if e.Cert == "" {
		return nil
	}
	cert, err := readPEM("cert", e.Cert)
	if err != nil {
		return err
	}
	key, err := readPEM("key", cmp.Or(e.Key, e.Cert))
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return fmt.Errorf("cert and key: %w", err)
	}
	e.tls.Certificates = []tls.Certificate{pair}
	return nil
}

// readPEM leaves the path out of its error, since that may be the key itself.
func readPEM(option string, path flowunit.Path) ([]byte, error) {
	text, err := textfile.Read(string(path), largestPEM)
	if err != nil {
		return nil, fmt.Errorf("cannot read the file of %s: %w", option, errors.Unwrap(err))
	}
	return text, nil
}

func (e *endpoint) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", e.address)
}

// cutWith closes a connection if ctx ends before the returned function is called, which frees a library that is blocked on it.
func cutWith(ctx context.Context, conn net.Conn) (spare func() bool) {
	return context.AfterFunc(ctx, func() { conn.Close() })
}

// cleanToken drops the line end that a token has when it comes from a file.
func cleanToken(token string) (string, error) {
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("token must be one line of ASCII")
	}
	return token, nil
}
