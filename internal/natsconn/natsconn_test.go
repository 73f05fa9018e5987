package natsconn_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// saved writes a file as Notepad would.
func saved(t *testing.T, text string) string {
	return fixture.Write(t, filepath.Join(t.TempDir(), "a file"), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
}

// connects checks that the error, if one is wanted, has some words and no secret. It reports whether that is the user's mistake.
func connects(t *testing.T, config natsconn.Config, words string) bool {
	t.Helper()
	conn, err := config.Connect(slog.New(slog.DiscardHandler))
	if err == nil {
		conn.Close()
	}
	if (err == nil) != (words == "") || err != nil && (!strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret")) {
		t.Errorf("%+v: got %v, want %q", config, err, words)
	}
	return errors.Is(err, flowunit.ErrInvalid)
}

func TestPasswordsTokensAndNKeys(t *testing.T) {
	user := must(nkeys.CreateUser())
	url := natstest.Start(t, 1, fmt.Sprintf(`authorization {users: [{user: ann, password: "s3cret/#"}, {nkey: %s}]}`, must(user.PublicKey()))).URL
	connects(t, natsconn.Config{URL: url, Username: "ann", Password: "s3cret/#"}, "")
	connects(t, natsconn.Config{URL: strings.Replace(url, "//", "//ann:s3cret%2F%23@", 1)}, "")
	connects(t, natsconn.Config{URL: strings.Replace(url, "//", "//ann:s3cret@", 1)}, "Authorization Violation")
	connects(t, natsconn.Config{URL: url}, "Authorization Violation")
	connects(t, natsconn.Config{URL: url, NKey: saved(t, string(must(user.Seed()))+"\n")}, "")

	url = natstest.Start(t, 1, `authorization {token: s3cret}`).URL
	connects(t, natsconn.Config{URL: " " + strings.TrimPrefix(url, "nats://"), Token: "s3cret"}, "")
	connects(t, natsconn.Config{URL: url, Token: "s3cret2"}, "Authorization Violation")
}

func TestACredentialsFile(t *testing.T) {
	operator, account, system, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	preload := func(of nkeys.KeyPair) string {
		return must(of.PublicKey()) + ": " + must(jwt.NewAccountClaims(must(of.PublicKey())).Encode(operator))
	}
	url := natstest.Start(t, 1, fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s, %s}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), must(system.PublicKey()), preload(account), preload(system))).URL
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	connects(t, natsconn.Config{URL: url, Creds: saved(t, string(creds))}, "")
	connects(t, natsconn.Config{URL: url}, "Authorization Violation")
}

func TestTLSBothWays(t *testing.T) {
	authority := cameratest.NewCertificate(nil)
	pair := func(hosts ...string) (cert, key string) {
		c := cameratest.NewCertificate(authority, hosts...)
		return c.PEM, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(c.TLS.PrivateKey))}))
	}
	plain := func(text string) string { return fixture.Write(t, filepath.Join(t.TempDir(), "pem"), text) }
	cert, key := pair("127.0.0.1")
	url := natstest.Start(t, 1, fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %q, verify: true, timeout: 20}", plain(cert), plain(key), plain(authority.PEM))).URL
	cert, key = pair()
	trust := saved(t, authority.PEM)
	connects(t, natsconn.Config{URL: url, Trust: trust, Cert: saved(t, cert), Key: saved(t, key)}, "")
	connects(t, natsconn.Config{URL: url, Trust: trust}, "cannot connect")
	connects(t, natsconn.Config{URL: url, Cert: saved(t, cert), Key: saved(t, key)}, "unknown authority")
	connects(t, natsconn.Config{URL: natstest.Start(t, 1, "").URL, Trust: trust}, "secure connection not available")
}

func TestMistakesAreNamed(t *testing.T) {
	cluster := natstest.Start(t, 1, "")
	url, host := cluster.URL, strings.TrimPrefix(cluster.URL, "nats://")
	for _, c := range []struct {
		natsconn.Config
		words string
	}{
		{natsconn.Config{URL: "nats://ann:s3cret/@" + host}, "percent-encoded"},
		{natsconn.Config{URL: "nats://s3cret,s3cret@" + host}, "percent-encoded"},
		{natsconn.Config{URL: "http://" + host}, "HOST:PORT"},
		{natsconn.Config{URL: url + ","}, "HOST:PORT"},
		{natsconn.Config{URL: url, Password: "s3cret"}, "needs a user name"},
		{natsconn.Config{URL: url, Token: "s3cret", Username: "ann"}, "only one"},
		{natsconn.Config{URL: url, Creds: saved(t, "s3cret")}, "holds no seed"},
		{natsconn.Config{URL: url, NKey: "absent"}, "absent: no such file"},
		{natsconn.Config{URL: url, Trust: saved(t, "s3cret")}, "no certificate"},
		{natsconn.Config{URL: url, Key: "key"}, "both"},
	} {
		if !connects(t, c.Config, c.words) {
			t.Errorf("%+v is not the user's mistake", c)
		}
	}
}

func TestTheConnectionComesBack(t *testing.T) {
	cluster := natstest.Start(t, 3, `authorization {token: s3cret}`)
	var log fixture.Log
	conn := must(natsconn.Config{URL: strings.Replace(cluster.Servers[0].URL, "//", "//s3cret@", 1)}.Connect(slog.New(slog.NewTextHandler(&log, nil))))
	defer conn.Close()
	cluster.Servers[0].Kill()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(log.String(), "connected to NATS again"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(log.String())
		}
	}
	if err := cluster.Servers[0].Restart(); err != nil || strings.Contains(log.String(), "s3cret") {
		t.Error(err, log.String())
	}
}
