package policy

import "slices"

// Requests that a page makes for its own sake, which the gate asks nothing about.

// isTelemetry is true of a report about the page, which nobody misses.
func (p Parsed) isTelemetry(s signs, typed bool) bool {
	if oneOf(p.ContentType, "application/csp-report", "application/reports+json", "text/ping") || code.telemetry.Whole(s.last) {
		return true
	}
	if s.namesWrite {
		return false
	}
	inTelemetry := slices.ContainsFunc(s.path, code.telemetry.Whole)
	likely, maybe := code.telemetryLikely.Whole(s.last), code.telemetryMaybe.Whole(s.last)
	if inTelemetry && (likely || maybe) {
		return true
	}
	return !typed && !s.raised() && (p.Kind == Beacon || likely || maybe && s.hasValueIn(code.telemetryField))
}

// isEditorUpkeep is true of an editor's recovery draft or its lock. Locking a
// conversation comes without the editor's text, and is a real write.
func (p Parsed) isEditorUpkeep(s signs) bool {
	names := s.operations
	if len(names) == 0 && !s.endsInID {
		names = [][]string{s.last}
	}
	if len(names) != 1 || p.Method == methodDelete {
		return false
	}
	hasText := slices.ContainsFunc(s.fields, func(f Field) bool { return code.editorField.Whole(leaf(f.Name)) })
	return code.draft.Whole(names[0]) || code.lock.Whole(names[0]) && hasText
}

// isSocketUpkeep is true of heartbeats and subscriptions.
func (p Parsed) isSocketUpkeep(s signs, typed bool) bool {
	// On a socket, "subscribe" only asks for news.
	if s.namesWrite && !code.socketUpkeep[s.word] {
		return false
	}
	if len(s.operations) == 0 {
		// Some protocols beat with one digit or byte, or with {}.
		return !typed && (len(p.Body) <= 2 || oneOf(string(p.Body), "2probe") || len(s.fields) == 1 && code.socketUpkeep.Whole(leaf(s.fields[0].Name)))
	}
	return (!typed || p.graphQL.onlyQueries) && !p.graphQL.mutates &&
		!slices.ContainsFunc(s.operations, func(op []string) bool { return !code.socketUpkeep.Whole(op) })
}
