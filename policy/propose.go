package policy

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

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
