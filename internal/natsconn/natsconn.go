// Package natsconn connects to NATS servers by URL, with credentials and TLS.
package natsconn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/textfile"
)

const largestFile = 1 << 20

// Config says where the servers are, and how to be let in.
type Config struct {
	// URL is that of one server, or of several parted by commas. Each may hold USER:PASSWORD@ or TOKEN@.
	URL                       string
	Username, Password, Token string
	// Creds is a credentials file, with a JWT and a seed. NKey is a file with a seed alone.
	Creds, NKey string
	// Trust, Cert and Key are PEM files: the servers' authority, and this client's certificate. Any of them demands TLS.
	Trust, Cert, Key string
}

// Connect returns a connection that reconnects for ever, and logs when it has to. The first attempt must succeed.
// A mistake in the configuration is [flowunit.ErrInvalid]. Neither errors nor the log hold a secret.
func (c Config) Connect(log *slog.Logger) (*nats.Conn, error) {
	urls, hosts, wrongURL := c.servers()
	login, wrongLogin := c.login()
	secure, wrongTLS := c.secure()
	if err := errors.Join(wrongURL, wrongLogin, wrongTLS); err != nil {
		return nil, flowunit.Invalid(err)
	}
	conn, err := nats.Connect(urls, login, secure, nats.Name("frameloom"),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(time.Second/2),
		// A server that has gone silent is left within 4 s, well inside a fleet's lease.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(3*time.Second),
		// What is sent while there is no server fails, instead of taking effect long after its sender gave up.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("the connection to NATS is lost; trying again", "cause", err.Error())
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { log.Info("connected to NATS again", "server", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS: " + err.Error()) }))
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", hosts, err)
	}
	return conn, nil
}

// servers returns the URLs, and what may be shown of them. It checks them since the library's own errors quote them.
func (c Config) servers() (urls, hosts string, err error) {
	var whole, shown []string
	for text := range strings.SplitSeq(c.URL, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			strings.Contains(u.RequestURI()+u.Fragment, "@") || u.User == nil && strings.Contains(c.URL, "@") {
			return "", "", errors.New("NATS servers are given as HOST:PORT, or as URLs of the scheme nats, tls, ws or wss, parted by commas; " +
				"a password in them must be in each, and percent-encoded")
		}
		whole, shown = append(whole, text), append(shown, u.Host)
	}
	return strings.Join(whole, ","), strings.Join(shown, ", "), nil
}

// login returns a nil option, which the library passes over, if there are no credentials.
func (c Config) login() (nats.Option, error) {
	ways := slices.DeleteFunc([]string{c.Username, c.Token, c.Creds, c.NKey}, func(way string) bool { return way == "" })
	switch {
	case len(ways) > 1:
		return nil, errors.New("give NATS only one of a user name, a token, a credentials file and an NKey")
	case c.Password != "" && c.Username == "":
		return nil, errors.New("the password for NATS needs a user name")
	case c.Username != "":
		return nats.UserInfo(c.Username, c.Password), nil
	case c.Token != "":
		return nats.Token(c.Token), nil
	case len(ways) == 0:
		return nil, nil
	}
	text, err := textfile.Read(ways[0], largestFile)
	if err != nil {
		return nil, fmt.Errorf("the credentials for NATS: %w", err)
	}
	pair, err := nkeys.ParseDecoratedUserNKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s holds no seed of a NATS user, which begins with SU", ways[0])
	}
	if c.NKey != "" {
		public, err := pair.PublicKey()
		return nats.Nkey(public, pair.Sign), err
	}
	return nats.UserJWT(func() (string, error) { return nkeys.ParseDecoratedJWT(text) }, pair.Sign), nil
}

func (c Config) secure() (nats.Option, error) {
	if c.Trust+c.Cert+c.Key == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.Trust != "" {
		text, err := textfile.Read(c.Trust, largestFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", c.Trust)
		}
	}
	if (c.Cert == "") != (c.Key == "") {
		return nil, errors.New("give NATS both a client certificate and its key, or neither")
	} else if c.Cert != "" {
		cert, noCert := textfile.Read(c.Cert, largestFile)
		key, noKey := textfile.Read(c.Key, largestFile)
		if err := errors.Join(noCert, noKey); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", c.Cert, c.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nats.Secure(config), nil
}
