package cdpbridge

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// maxHosts keeps a group inside Chrome's 5,000 session rules. The extension checks the sum over all groups.
const maxHosts = 200

// Host is a name with its subdomains, or an IP address. Port 0 means 80 and 443.
type Host struct {
	Name string
	Port int
}

// Rules say where a group's tabs may send requests. Chrome enforces them, attached or not.
type Rules struct {
	// Sites may get any request, sockets included.
	Sites []Host
	// Assets may get GET and HEAD requests for subresources under Strict.
	Assets []Host
	// Forbidden hosts get nothing, whatever else is listed.
	Forbidden []Host
	// Strict blocks the GET and HEAD requests for subresources and frames that other hosts get otherwise.
	Strict bool
	// Watch is for recording the user's own tab. The group has no rules, and can neither send input nor pause a request.
	Watch bool
}

type wireRules struct {
	Sites     []wireHost `json:"sites"`
	Assets    []wireHost `json:"assets"`
	Forbidden []wireHost `json:"forbidden"`
	Strict    bool       `json:"strict"`
	Watch     bool       `json:"watch"`
}

type wireHost struct {
	Name string `json:"name"`
	Port int    `json:"port"`
}

// Names become URL filters, in which other characters have meanings.
var hostNamePattern = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func (r Rules) wire() (*wireRules, error) {
	if n := len(r.Sites) + len(r.Assets) + len(r.Forbidden); n > maxHosts {
		return nil, fmt.Errorf("%d hosts are too many for one run: the limit is %d", n, maxHosts)
	}
	sites, sitesErr := wireHosts(r.Sites)
	assets, assetsErr := wireHosts(r.Assets)
	forbidden, forbiddenErr := wireHosts(r.Forbidden)
	return &wireRules{sites, assets, forbidden, r.Strict, r.Watch}, errors.Join(sitesErr, assetsErr, forbiddenErr)
}

func wireHosts(hosts []Host) ([]wireHost, error) {
	wired := make([]wireHost, 0, len(hosts))
	for _, host := range hosts {
		name := strings.ToLower(host.Name)
		if addr, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil && addr.Is6() && addr.Zone() == "" {
			name = "[" + addr.String() + "]"
		} else if len(name) > 253 || !hostNamePattern.MatchString(name) {
			return nil, fmt.Errorf("%q is not a host name: give one such as example.com, in its ASCII form", host.Name)
		}
		if host.Port < 0 || host.Port > 65535 {
			return nil, fmt.Errorf("%s: %d is not a port", host.Name, host.Port)
		}
		wired = append(wired, wireHost{name, host.Port})
	}
	return wired, nil
}
