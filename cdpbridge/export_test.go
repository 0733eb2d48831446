package cdpbridge

import "time"

// SetHeartbeat must be called before the bridge serves.
func (b *Bridge) SetHeartbeat(interval time.Duration) { b.heartbeat = interval }

// Proof is what the holder of a token answers to a nonce.
var Proof = proof
