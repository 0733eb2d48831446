package engine

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/chaperone/chaperone/cdpbridge/browser"
)

func FuzzParseCall(f *testing.F) {
	for i := range catalogue {
		f.Add(uint8(i), `{"url":" a ","target":"[e12 button]","text":5,"values":"a","fields":[{"target":"e1","value":true}],"x":1e3}`)
		f.Add(uint8(i), `{"url":"","paths":[null,[]],"accept":null}`)
	}
	f.Fuzz(func(t *testing.T, index uint8, text string) {
		call := Call{Tool: catalogue[int(index)%len(catalogue)].Name, Args: json.RawMessage(text)}
		tool, args, err := parseCall(call)
		if refusal, ok := errors.AsType[*Error](err); err != nil && (!ok || refusal.Code != CodeInvalidInput) {
			t.Fatalf("an untyped refusal: %v", err)
		}
		if err != nil {
			return
		}
		// An address reaches the destination policy only from a tool that declares one.
		declares := strings.Contains(string(tool.Schema), `"url":{`)
		if args.URL != "" && !declares || args.URL == "" && tool.Name == "browser_navigate" || len(args.Fields) > maxFormFields {
			t.Fatalf("%s took %+v", tool.Name, args)
		}
		if stored := withoutText(call.Args); stored != nil && !json.Valid(stored) {
			t.Fatalf("would store %s", stored)
		}
	})
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{"Enter", "Control+a", "ctrl+shift++", "Shift+", "é", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, err := browser.ParseKey(text)
		if err != nil {
			return
		}
		// The guard must know every key that can submit a form or paste.
		last := strings.ToLower(text[strings.LastIndex(text, "+")+1:])
		if (last == "enter" || last == "return") && !key.IsEnter() || strings.ContainsAny(text, "\r\n") {
			t.Fatalf("%q may submit unseen", text)
		}
		if _, err := browser.ParseKey("Control+" + text); err == nil && last == "v" {
			t.Fatalf("Control+%s would paste", text)
		}
	})
}
