package browser

import (
	"embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed scripts/*.js
var scriptFiles embed.FS

const (
	worldName      = "chaperone"
	bindingName    = "__chaperoneReport"
	secretsBinding = "__chaperoneSecrets"
)

// moduleSyntax is what makes the scripts modules for the linter and the type
// checker. Chrome gets them as one plain script, so there is no build step.
var moduleSyntax = regexp.MustCompile(`(?m)^import [^;]*;\n|^export |^[ \t]*/\*\*[^\n]*\*/\n`)

func script(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		source, err := scriptFiles.ReadFile("scripts/" + name + ".js")
		if err != nil {
			panic(err)
		}
		joined.Write(moduleSyntax.ReplaceAll(source, nil))
	}
	return joined.String()
}

type sources struct{ page, worker, world, callPage, callWorld, takeSuspects, record, stopRecording string }

var scripts = sync.OnceValue(func() sources {
	return sources{
		page:          "'use strict'; if (!window.__chaperonePage) {" + script("prompts", "causes", "bodies", "parked", "parking", "sockets", "hints", "page") + "}" + script("connect"),
		worker:        "'use strict'; if (!globalThis.__chaperonePage) {" + script("worker", "bodies", "parked", "sockets", "worker-entry") + "}" + script("connect"),
		world:         "'use strict'; {" + script("dom", "names", "refs", "controls", "suspects", "walk", "snapshot", "context", "describe", "seek", "options", "aim", "fields", "leaving", "secrets", "survey", "world") + "}",
		callPage:      script("call-page"),
		callWorld:     script("call-world"),
		takeSuspects:  script("take-suspects"),
		record:        "'use strict'; {" + script("dom", "names", "refs", "context", "describe", "seek", "record") + "}",
		stopRecording: script("stop-recording"),
	}
})
