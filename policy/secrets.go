package policy

import (
	"fmt"
	"regexp"
	"strings"
)

var secretReference = regexp.MustCompile(`^\s*\{\{\s*secret:\s*([^{}\s]+)\s*\}\}\s*$`)

// SecretName returns the stored secret that a whole text stands for, as in {{secret:NAME}}, or "".
func SecretName(text string) string {
	if match := secretReference.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// SecretOrigin returns the exact origin that a secret for an address is bound to. Without a scheme it is https.
func SecretOrigin(address string) (string, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	t, err := parseTarget(address, false)
	if err != nil {
		return "", fmt.Errorf("%.100q is no origin, such as https://example.com: %w", maskUserinfo(address), err)
	}
	return t.origin(), nil
}
