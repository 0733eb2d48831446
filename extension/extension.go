// Package extension holds the Chrome extension's files, so that the binary can write them out.
// The service worker under worker/ is a thin relay: package cdpbridge is its other end. pages/ is the
// popup and the side panel, and shared/ is what they have in common with the dashboard.
//
// It is public for Chaperone's other packages. Outside programs start from package agent.
package extension

import "embed"

// ID is the extension's id in every browser. The key in manifest.json fixes it.
const ID = "fflfhihpfdiamhkgcbglpejomjjonpaj"

// Files is the unpacked extension, less its pairing file.
//
//go:embed manifest.json worker pages shared icons
var Files embed.FS
