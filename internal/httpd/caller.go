package httpd

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Callers says who may call a server.
type Callers struct {
	// Hosts are the names, besides localhost, by which it may be called from this machine.
	Hosts []string
	// Advice ends the refusal of another name.
	Advice string
}

// Check refuses what another site's page can make a browser send: a request across
// origins or, once the site has pointed its name at this machine, one that uses that name.
func (c Callers) Check(r *http.Request) error {
	unsafe := *r
	unsafe.Method = http.MethodPost // the library lets every GET through
	if new(http.CrossOriginProtection).Check(&unsafe) != nil {
		return errors.New("requests from other sites' web pages are refused")
	}
	return c.CheckHost(r)
}

// CheckHost is the second half of Check, for a page that other sites may link to.
// The names by which other machines know this one cannot be known, so those pass.
func (c Callers) CheckHost(r *http.Request) error {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() {
		return nil
	}
	name := (&url.URL{Host: r.Host}).Hostname()
	named := func(host string) bool { return strings.EqualFold(host, name) }
	if _, err := netip.ParseAddr(name); err != nil && name != "" && !named("localhost") && !slices.ContainsFunc(c.Hosts, named) {
		return fmt.Errorf("the Host header is not localhost or an address; %s", c.Advice)
	}
	return nil
}
