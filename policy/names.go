package policy

import (
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// code holds the sections of internal/words/lists/code.txt, which explains them.
var code = struct {
	delete, purchase, post, account, write, glued, weak, acts, actsAsOperation         words.Names
	purchaseNoun, postNoun, accountNoun, accountArea, contact, creates, commitment     words.Names
	search, preview, listingVerb, listingNoun, notListing, download, downloadEnding    words.Names
	socketUpkeep, telemetry, telemetryLikely, telemetryMaybe, telemetryField           words.Names
	draft, lock, operationField, hintField, antiForgery, cacheBuster                   words.Names
	secretField, notSecret, cardField, passwordField, queryField, pagingField          words.Names
	editorField, contentField, locatorField, redirectField, staticEnding, scriptEnding words.Names
	deleteIcon, purchaseIcon, postIcon, captcha, manual                                words.Names
}{
	delete:          words.Code("delete"),
	purchase:        words.Code("purchase"),
	post:            words.Code("post"),
	account:         words.Code("account"),
	write:           words.Code("write"),
	glued:           words.Code("glued"),
	weak:            words.Code("weak"),
	acts:            words.Code("acts"),
	actsAsOperation: words.Code("acts-as-operation"),
	purchaseNoun:    words.Code("purchase-noun"),
	postNoun:        words.Code("post-noun"),
	accountNoun:     words.Code("account-noun"),
	accountArea:     words.Code("account-area"),
	contact:         words.Code("contact"),
	creates:         words.Code("creates"),
	commitment:      words.Code("commitment"),
	search:          words.Code("search"),
	preview:         words.Code("preview"),
	listingVerb:     words.Code("listing-verb"),
	listingNoun:     words.Code("listing-noun"),
	notListing:      words.Code("not-listing"),
	download:        words.Code("download"),
	downloadEnding:  words.Code("download-ending"),
	socketUpkeep:    words.Code("socket-upkeep"),
	telemetry:       words.Code("telemetry"),
	telemetryLikely: words.Code("telemetry-likely"),
	telemetryMaybe:  words.Code("telemetry-maybe"),
	telemetryField:  words.Code("telemetry-field"),
	draft:           words.Code("draft"),
	lock:            words.Code("lock"),
	operationField:  words.Code("operation-field"),
	hintField:       words.Code("hint-field"),
	antiForgery:     words.Code("anti-forgery"),
	cacheBuster:     words.Code("cache-buster"),
	secretField:     words.Code("secret-field"),
	notSecret:       words.Code("not-secret"),
	cardField:       words.Code("card-field"),
	passwordField:   words.Code("password-field"),
	queryField:      words.Code("query-field"),
	pagingField:     words.Code("paging-field"),
	editorField:     words.Code("editor-field"),
	contentField:    words.Code("content-field"),
	locatorField:    words.Code("locator-field"),
	redirectField:   words.Code("redirect-field"),
	staticEnding:    words.Code("static-ending"),
	scriptEnding:    words.Code("script-ending"),
	deleteIcon:      words.Code("delete-icon"),
	purchaseIcon:    words.Code("purchase-icon"),
	postIcon:        words.Code("post-icon"),
	manual:          words.Code("manual"),
	captcha:         words.Code("captcha"),
}

// leaf returns the words of the last named part of a field's name: of user[email] or a.b[0].email, "email".
func leaf(name string) []string {
	for name != "" {
		cut := strings.LastIndexAny(name, ".[$")
		if tokens := words.Identifier(name[cut+1:]); len(tokens) > 0 || cut < 0 {
			return tokens
		}
		name = name[:cut]
	}
	return nil
}

func isAntiForgery(name string) bool {
	return name == "_token" || code.antiForgery.In(leaf(name)) != ""
}

func isSecretName(name string) bool {
	tokens := leaf(name)
	return code.secretField.In(tokens) != "" && code.notSecret.In(tokens) == "" ||
		code.cardField.In(words.Identifier(name)) != ""
}

// Incidental is true of a field that differs between two sendings of the same thing.
func (f Field) Incidental() bool {
	return isAntiForgery(f.Name) || code.cacheBuster[strings.ToLower(f.Name)]
}
