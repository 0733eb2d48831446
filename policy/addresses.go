package policy

import (
	"net/netip"
	"slices"
	"strings"
)

var privateEndings = []string{".local", ".internal", ".lan", ".home.arpa", ".localdomain"}

func (d Destinations) plainlyPrivate(host string) bool {
	if d.publicForTests(host) {
		return false
	}
	if addr := addrOf(host); addr.IsValid() {
		return isPrivate(addr)
	}
	return isLocalhost(host) || !strings.Contains(host, ".") ||
		slices.ContainsFunc(privateEndings, func(ending string) bool { return strings.HasSuffix(host, ending) })
}

// addrOf returns the zero address for a name.
func addrOf(host string) netip.Addr {
	if !endsInNumber(host) && !strings.Contains(host, ":") {
		return netip.Addr{}
	}
	addr, _ := netip.ParseAddr(host)
	return addr
}

func isLocalhost(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// isLoopback includes 0.0.0.0 and ::, which reach this machine.
func isLoopback(host string) bool {
	addr := addrOf(host)
	return isLocalhost(host) || host == "localhost.localdomain" || addr.IsLoopback() || addr.IsUnspecified()
}

var (
	reservedRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carrier NAT, and mesh VPNs
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("::/96"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("fec0::/10"),
	}
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

func isPrivate(addr netip.Addr) bool {
	switch bytes := addr.As16(); {
	case !addr.IsValid():
		return false
	case nat64.Contains(addr):
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		addr = netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	return !addr.IsGlobalUnicast() || addr.IsPrivate() ||
		slices.ContainsFunc(reservedRanges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
