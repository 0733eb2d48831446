//go:build long

package cdpbridge_test

import (
	"context"
	"testing"
	"time"

	"github.com/chaperone/chaperone/cdpbridge"
)

func TestIdleConnectionStays(t *testing.T) {
	t.Parallel()
	changes := make(chan struct{}, 8)
	r := rigWith(t, newDaemon(t, cdpbridge.Config{OnChange: func() { changes <- struct{}{} }}))
	<-changes
	select {
	case <-changes:
		t.Fatal("the connection dropped")
	case <-time.After(2 * time.Minute):
	}
	r.runOnSite(t)
}

func TestKilledWorkerComesBackUnaided(t *testing.T) {
	t.Parallel()
	changes := make(chan struct{}, 8)
	r := rigWith(t, newDaemon(t, cdpbridge.Config{OnChange: func() { changes <- struct{}{} }}))
	<-changes
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// The first time, an event of the browser's start may wake it before the alarm does.
	for range 3 {
		r.killWorker(t)
		<-changes
		_, err := r.daemon.bridge.WaitBrowser(ctx, r.browser.ID())
		must(t, err)
		<-changes
	}
}

func TestReconnectsAfterALongOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.daemon.bridge.Close()
	<-time.After(time.Minute) // longer than Chrome lets an idle worker live
	r.daemon.start()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	_, err := r.daemon.bridge.WaitBrowser(ctx, r.browser.ID())
	must(t, err)
}
