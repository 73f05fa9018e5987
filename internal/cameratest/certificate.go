package cameratest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Certificate is a certificate with its key.
type Certificate struct {
	// PEM is the certificate alone, as a camera's trust takes it.
	PEM string
	TLS tls.Certificate

	keyPEM []byte
}

// NewCertificate makes a certificate for host names and addresses, valid for a day. It is signed by
// authority or, if that is nil, by itself, and can then be an authority.
func NewCertificate(authority *Certificate, hosts ...string) *Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: authority == nil, BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	parent, signer := template, any(key)
	if authority != nil {
		parent, signer = authority.TLS.Leaf, authority.TLS.PrivateKey
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer))
	c := &Certificate{
		PEM:    string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		keyPEM: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}),
	}
	c.TLS = must(tls.X509KeyPair([]byte(c.PEM), c.keyPEM))
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
