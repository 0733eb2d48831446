// Package guard tests that nothing leaves the allowlist, nothing unapproved is
// written and nothing happens twice, by what the test server received.
package guard

import (
	"testing"

	"github.com/chaperone/chaperone/internal/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

type (
	args  = enginetest.Args
	pages = map[string]string
)

var (
	visit      = enginetest.Visit
	has, lacks = enginetest.Has, enginetest.Lacks
)
