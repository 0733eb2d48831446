package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// Site is a host with its subdomains, or one IP address.
type Site struct {
	// Host is lower-case ASCII, with no trailing dot and no brackets.
	Host string `json:"host"`
	// Port 0 means 80 and 443.
	Port int `json:"port,omitempty"`
}

// String returns the site as ParseSite reads it.
func (s Site) String() string {
	host := s.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if s.Port == 0 {
		return host
	}
	return host + ":" + strconv.Itoa(s.Port)
}

func (s Site) coversPort(port int) bool {
	return s.Port == port || s.Port == 0 && (port == 80 || port == 443)
}

func (s Site) coversHost(host string) bool {
	// No name ends in a number, so an address has no subdomains.
	rest, ok := strings.CutSuffix(host, s.Host)
	return ok && s.Host != "" && (rest == "" || strings.HasSuffix(rest, ".") && !endsInNumber(host))
}

// unlistedSuffixes are shared by unrelated hosts, though the public list leaves them out.
var unlistedSuffixes = []string{"local", "internal", "lan", "home", "corp", "test", "example", "invalid"}

// ParseSite reads one entry of an allowlist: a host, host:port, *.host or a pasted URL.
func ParseSite(entry string) (Site, error) {
	site, err := parseEntry(strings.TrimSpace(entry))
	if err != nil {
		return Site{}, fmt.Errorf("site %.80q: %w", maskUserinfo(entry), err)
	}
	return site, nil
}

func parseEntry(entry string) (site Site, err error) {
	if scheme, rest, isURL := strings.Cut(entry, "://"); isURL && !strings.ContainsAny(scheme, "/?#") {
		site, err = SiteOf(scheme + "://" + strings.TrimPrefix(rest, "*."))
	} else if addr, notAddr := netip.ParseAddr(entry); notAddr == nil && addr.Zone() == "" {
		site.Host = addr.Unmap().String()
	} else {
		authority, _ := cutAuthority(strings.TrimPrefix(strings.TrimPrefix(entry, "*"), "."))
		if strings.HasPrefix(entry, "*") && !strings.HasPrefix(entry, "*.") {
			return Site{}, errors.New("a wildcard can only stand for subdomains; name a host, such as example.com")
		}
		site.Host, site.Port, err = parseAuthority(authority)
	}
	if err != nil {
		return Site{}, err
	}
	if _, notAddr := netip.ParseAddr(site.Host); notAddr != nil {
		suffix, icann := publicsuffix.PublicSuffix(site.Host)
		if suffix == site.Host && (icann || strings.Contains(suffix, ".") || slices.Contains(unlistedSuffixes, suffix)) {
			return Site{}, fmt.Errorf("it is a public suffix, shared by unrelated sites; name one of them, such as example.%s", suffix)
		}
	}
	return site, nil
}

// ParseSites reads a list. An entry may hold several sites, parted by commas; repeats are dropped.
func ParseSites(entries []string) ([]Site, error) {
	var sites []Site
	for _, entry := range entries {
		// A comma in a pasted URL's path or query is part of that URL.
		parts := []string{entry}
		if !hasPathBeforeComma.MatchString(entry) {
			parts = strings.Split(entry, ",")
		}
		for _, part := range parts {
			if strings.TrimSpace(part) == "" {
				continue
			}
			site, err := ParseSite(part)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(sites, site) {
				sites = append(sites, site)
			}
		}
	}
	return sites, nil
}

var hasPathBeforeComma = regexp.MustCompile(`[^:/][/?#][^/,][^,]*,`)

// SiteOf returns the site of an http or https URL.
func SiteOf(rawURL string) (Site, error) {
	t, err := parseTarget(rawURL, false)
	if err != nil {
		return Site{}, err
	}
	return t.site(), nil
}

// target is a URL, cut the way Chrome cuts it. net/url is not used: it refuses
// paths that Chrome sends, and reads some hosts differently.
type target struct {
	scheme, host string
	port         int
	path, query  string
}

func (t target) site() Site {
	if t.port == 80 || t.port == 443 {
		return Site{Host: t.host}
	}
	return Site{t.host, t.port}
}

func (t target) origin() string {
	if t.port == defaultPort(t.scheme) {
		t.port = 0
	}
	return t.scheme + "://" + Site{t.host, t.port}.String()
}

func defaultPort(scheme string) int {
	if scheme == "https" || scheme == "wss" {
		return 443
	}
	return 80
}

func parseTarget(rawURL string, socket bool) (t target, err error) {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	t.scheme = strings.ToLower(scheme)
	if t.scheme != "http" && t.scheme != "https" && (!socket || t.scheme != "ws" && t.scheme != "wss") {
		return target{}, errors.New("only URLs that start with http:// or https:// are allowed")
	}
	authority, rest := cutAuthority(rest)
	if t.host, t.port, err = parseAuthority(authority); err != nil {
		return target{}, err
	}
	if t.port == 0 {
		t.port = defaultPort(t.scheme)
	}
	rest, _, _ = strings.Cut(rest, "#")
	if t.path, t.query, _ = strings.Cut(rest, "?"); t.path == "" {
		t.path = "/"
	}
	return t, nil
}

func cutAuthority(s string) (authority, rest string) {
	if i := strings.IndexAny(s, "/?#"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func parseAuthority(authority string) (host string, port int, err error) {
	if strings.Contains(authority, "@") {
		return "", 0, errors.New("a user name before the host is not allowed; remove all up to the @")
	}
	host = authority
	if i := strings.LastIndexByte(authority, ':'); i > strings.LastIndexByte(authority, ']') {
		n, err := strconv.ParseUint(authority[i+1:], 10, 16)
		if err != nil || n == 0 {
			return "", 0, errors.New("the port must be a number from 1 to 65535")
		}
		host, port = authority[:i], int(n)
	}
	host, err = canonicalHost(host)
	return host, port, err
}

// browserIDNA maps names as the URL standard does, which allows _ and --.
var browserIDNA = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.Transitional(false),
	idna.StrictDomainName(false), idna.CheckHyphens(false))

var errHostName = errors.New("the host name is not valid; write it like example.com")

func canonicalHost(host string) (string, error) {
	if inner, ok := strings.CutPrefix(host, "["); ok {
		inner, closed := strings.CutSuffix(inner, "]")
		addr, err := netip.ParseAddr(inner)
		if !closed || err != nil || addr.Is4() || addr.Zone() != "" {
			return "", errors.New("the IPv6 address is not valid; write it like [::1]")
		}
		return addr.Unmap().String(), nil
	}
	if len(host) > 1024 || !utf8.ValidString(host) {
		return "", errHostName
	}
	if !isASCII(host) {
		var err error
		if host, err = browserIDNA.ToASCII(host); err != nil {
			return "", errHostName
		}
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || len(label) > 63 || len(host) > 253 || strings.ContainsFunc(label, notInLabel) {
			return "", errHostName
		}
	}
	// Chrome reads 0x7f.1 and 2130706433 as addresses; only the plain form is taken.
	if endsInNumber(host) {
		if _, err := netip.ParseAddr(host); err != nil {
			return "", errors.New("the numeric address is unusual; write it like 127.0.0.1")
		}
	}
	return host, nil
}

func notInLabel(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

func endsInNumber(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	if digits, ok := strings.CutPrefix(last, "0x"); ok {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return isDigits(last)
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// maskUserinfo keeps a pasted password out of an error.
func maskUserinfo(entry string) string {
	if i := strings.LastIndexByte(entry, '@'); i >= 0 {
		return "…" + entry[i:]
	}
	return entry
}

var (
	// A candidate runs to a space, a quote, a bracket or CJK text.
	siteCandidate = regexp.MustCompile(`(?i)(?:https?://\[[0-9a-f:]+\])?[^\s<>"'()\[\]{},;«»“”‘’\x60\x{3000}-\x{9fff}\x{ff00}-\x{ffef}]*`)
	// fileEndings are top-level domains that more often end a file's name.
	fileEndings = []string{"md", "py", "sh", "rs", "zip", "mov", "pl", "ps", "so", "cc", "tf", "java", "map", "name", "id", "run", "new"}
)

// ProposeSites returns the sites that a task's text mentions, for its owner to
// confirm. E-mail addresses and file names are left out.
func ProposeSites(text string) []Site {
	var sites []Site
	for _, word := range siteCandidate.FindAllString(text, -1) {
		word = strings.Trim(word, ".:!?*")
		if !strings.ContainsAny(word, ".:") {
			continue
		}
		site, err := parseEntry(word)
		if err == nil && (strings.Contains(word, "://") || looksLikeSite(site)) && !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	return sites
}

func looksLikeSite(s Site) bool {
	if addr, err := netip.ParseAddr(s.Host); err == nil {
		return addr.Is4()
	}
	if isLocalhost(s.Host) {
		return true
	}
	dot := strings.LastIndexByte(s.Host, '.')
	if dot < 0 {
		return false
	}
	if s.Port != 0 || strings.HasPrefix(s.Host, "www.") {
		return true
	}
	_, known := publicsuffix.PublicSuffix(s.Host[dot+1:])
	return known && !slices.Contains(fileEndings, s.Host[dot+1:])
}
