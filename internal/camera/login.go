package camera

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// login answers a server's HTTP challenge: Digest (RFC 7616, with MD5 or SHA-256) or else Basic.
type login struct {
	basic  bool
	digest map[string]string
	uses   int // of the digest's nonce
}

var (
	// attribute matches NAME=value and NAME="value", in a challenge or in a playlist's tag.
	attribute = regexp.MustCompile(`([\w-]+)=(?:"([^"]*)"|([^,\s]*))`)
	hashes    = map[string]func(string) string{
		"MD5":     func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) },
		"SHA-256": func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) },
	}
)

// attributes returns a list's values by their names in lower case.
func attributes(list string) map[string]string {
	values := map[string]string{}
	for _, match := range attribute.FindAllStringSubmatch(list, -1) {
		values[strings.ToLower(match[1])] = match[2] + match[3]
	}
	return values
}

// learn reads the challenges of a refusal, and reports whether it can answer one.
func (l *login) learn(header http.Header) bool {
	*l = login{}
	for _, challenge := range header.Values("WWW-Authenticate") {
		scheme, list, _ := strings.Cut(challenge, " ")
		values := attributes(list)
		values["algorithm"] = strings.ToUpper(cmp.Or(values["algorithm"], "MD5"))
		l.basic = l.basic || strings.EqualFold(scheme, "Basic")
		if strings.EqualFold(scheme, "Digest") && l.digest == nil && hashes[values["algorithm"]] != nil {
			l.digest = values
		}
	}
	return l.basic || l.digest != nil
}

// sign returns a copy of the request with the answer to the last challenge, if there was one.
func (l *login) sign(request *http.Request, user *url.Userinfo) *http.Request {
	request = request.Clone(request.Context())
	password, _ := user.Password()
	if l.digest != nil {
		request.Header.Set("Authorization", l.answer(user.Username(), password, request.URL.RequestURI()))
	} else if l.basic {
		request.SetBasicAuth(user.Username(), password)
	}
	return request
}

func (l *login) answer(username, password, uri string) string {
	d := l.digest
	hash := func(parts ...string) string { return hashes[d["algorithm"]](strings.Join(parts, ":")) }
	header := fmt.Sprintf("Digest username=%q, realm=%q, nonce=%q, uri=%q, algorithm=%s", username, d["realm"], d["nonce"], uri, d["algorithm"])
	if opaque, ok := d["opaque"]; ok {
		header += fmt.Sprintf(", opaque=%q", opaque)
	}
	nonces := d["nonce"]
	if d["qop"] != "" {
		l.uses++
		count, own := fmt.Sprintf("%08x", l.uses), rand.Text()
		nonces += ":" + count + ":" + own + ":auth"
		header += fmt.Sprintf(", qop=auth, nc=%s, cnonce=%q", count, own)
	}
	return header + fmt.Sprintf(", response=%q", hash(hash(username, d["realm"], password), nonces, hash(http.MethodGet, uri)))
}
