// Package extension holds the Chrome extension's files, so that the binary can write them out.
// The service worker under worker/ is a thin relay: package cdpbridge is its other end.
package extension

import "embed"

// ID is the extension's id in every browser. The key in manifest.json fixes it.
const ID = "fflfhihpfdiamhkgcbglpejomjjonpaj"

// Files is the unpacked extension, less its pairing file.
//
//go:embed manifest.json worker
var Files embed.FS
