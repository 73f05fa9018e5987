package camera

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
)

// trust is the certificates to trust. Without any, the system's authorities are trusted.
type trust []*x509.Certificate

func parseTrust(text string) (trust, error) {
	if len(text) > maxTrust {
		return nil, fmt.Errorf("trust can have at most %d bytes", maxTrust)
	}
	var t trust
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, errors.New("trust must hold valid certificates and nothing else, such as a private key")
		}
		t = append(t, certificate)
	}
	if text != "" && t == nil {
		return nil, errors.New("trust holds no certificate: it must be PEM text, from -----BEGIN CERTIFICATE----- on")
	}
	return t, nil
}

// verify accepts a camera's own certificate as it is, because those rarely name the address that the camera was given.
func (t trust) verify(host string, chain []*x509.Certificate) error {
	if slices.ContainsFunc(t, chain[0].Equal) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Roots: pool(t), Intermediates: pool(chain[1:])}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	if len(certificates) == 0 {
		return nil
	}
	p := x509.NewCertPool()
	for _, certificate := range certificates {
		p.AddCert(certificate)
	}
	return p
}

// dialTLS makes every TLS connection of this package.
func (c *connection) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	trusted, err := parseTrust(c.spec.Trust)
	if err != nil {
		return nil, err
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{Config: &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection does it instead
		VerifyConnection:   func(state tls.ConnectionState) error { return trusted.verify(host, state.PeerCertificates) },
	}}
	conn, err := dialer.DialContext(ctx, network, address)
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		err = failure("the server refuses the TLS handshake: it may need a client certificate, or offer only outdated versions or ciphers")
	}
	return conn, err
}

// tunnel connects to address with TLS, and returns a loopback address that leads there, once.
// It lets FFmpeg, which does not check a certificate against an IP address, speak RTSP and RTMP without its own TLS.
func (c *connection) tunnel(address string) (string, error) {
	remote, err := c.dialTLS(c.ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	// Closing the TLS connection itself could wait for a server that does not read.
	hangUp := remote.(*tls.Conn).NetConn().Close
	entrance, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		_ = hangUp()
		return "", err
	}
	closing, stop := context.WithCancel(context.Background())
	var copies sync.WaitGroup
	copies.Go(func() {
		local, err := entrance.Accept()
		if entrance.Close(); err != nil {
			return
		}
		defer local.Close()
		defer context.AfterFunc(closing, func() { local.Close() })()
		copies.Go(func() { _, _ = io.Copy(remote, local) })
		_, _ = io.Copy(local, remote)
	})
	c.onClose(func() {
		stop()
		_, _ = entrance.Close(), hangUp()
		copies.Wait()
	})
	return entrance.Addr().String(), nil
}
