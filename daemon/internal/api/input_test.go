package api

import (
	"testing"
	"testing/synctest"

	"github.com/chaperone/chaperone/daemon/client"
)

func TestEachTokenHasARateOfItsOwn(t *testing.T) {
	// In the bubble no time passes, so nothing is refilled.
	synctest.Test(t, func(t *testing.T) {
		var l limits
		for n := range 1000 {
			if err := l.request("a"); err != nil {
				t.Fatalf("request %d: %v", n, err)
			}
		}
		if err := l.request("a"); client.CodeOf(err) != client.CodeRateLimited {
			t.Errorf("beyond the burst: %v", err)
		}
		if err := l.request("b"); err != nil {
			t.Errorf("another token: %v", err)
		}
	})
}
