package cdpbridge

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/gorilla/websocket"
)

const (
	handshakeTimeout = 10 * time.Second
	maxHelloBytes    = 4 << 10
	closeRefused     = 4003
)

var browserIDPattern = regexp.MustCompile(`^[0-9A-Za-z-]{1,64}$`)

// hello is the extension's answer to the challenge.
type hello struct {
	ID       string `json:"id"`
	Label    string `json:"label"`
	Version  string `json:"version"`
	Build    string `json:"build"`
	Protocol int    `json:"protocol"`
	Nonce    string `json:"nonce"`
	Proof    string `json:"proof"`
}

// shakeHands has each end prove that it holds the token. Any local program can forge the Origin,
// and any can take the daemon's port while the daemon is away.
func (b *Bridge) shakeHands(socket *websocket.Conn) (hello, error) {
	deadline := time.Now().Add(handshakeTimeout)
	socket.SetReadLimit(maxHelloBytes)
	nonce := rand.Text()
	if err := errors.Join(socket.SetReadDeadline(deadline), socket.WriteJSON(map[string]string{"nonce": nonce})); err != nil {
		return hello{}, err
	}
	var h hello
	if err := socket.ReadJSON(&h); err != nil {
		return hello{}, err
	}
	if err := b.check(h, nonce); err != nil {
		_ = socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(closeRefused, err.Error()), deadline)
		return hello{}, err
	}
	h.Label, h.Version = printable(h.Label), printable(h.Version)
	return h, socket.WriteJSON(map[string]any{
		"proof":           proof(b.config.Token, "daemon", h.Nonce),
		"heartbeatMillis": b.heartbeat.Milliseconds(),
		"maxBytes":        maxMessageBytes,
	})
}

func (b *Bridge) check(h hello, nonce string) error {
	switch {
	case b.config.Token == "" || !hmac.Equal([]byte(h.Proof), []byte(proof(b.config.Token, "extension", nonce))):
		return errors.New("wrong token: pair again with `chaperone extension`")
	case !browserIDPattern.MatchString(h.ID):
		return errors.New("malformed browser id")
	case b.config.Refuse != nil && b.config.Refuse(h.ID):
		return errors.New("this browser was revoked")
	}
	return nil
}

func proof(token, role, nonce string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(role + " " + nonce))
	return hex.EncodeToString(mac.Sum(nil))
}

// printable keeps a terminal's control codes out of text that gets listed.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text)
}
