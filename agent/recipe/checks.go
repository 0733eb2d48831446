package recipe

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/chaperone/chaperone/agent/engine"
)

var (
	successWords = regexp.MustCompile(`(?i)\b(saved|created|added|updated|submitted|sent|received|filed|approved|deleted|removed|recorded|booked|done|success(ful(ly)?)?|thanks?|gespeichert|erstellt|enregistrée?|guardado|salvato|opgeslagen)\b|сохран|保存|成功`)
	// varying is what the next play will word differently.
	varying    = regexp.MustCompile(`\S*\d\S*|\{\{[^}]*\}\}|"[^"]*"|“[^”]*”|\[[a-z ]+\]`)
	refMarks   = regexp.MustCompile(`\[e\d+ (text )?|\]`)
	labelValue = regexp.MustCompile(`^(?:#+ )?([^:|\d\[]{2,40}?) ?(?::| \|) ([^|]{1,80})$`)
)

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// fresh keeps the texts that the page did not have before.
func fresh(texts []string, before string) []string {
	before = withoutSpaces(refMarks.ReplaceAllString(before, ""))
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(before, withoutSpaces(text)) })
}

// checkAfter proposes what a replay must see to know that a write had its effect.
func (p *proposer) checkAfter(moves []move, i int) Step {
	m, check := moves[i], Step{Do: doCheck}
	after := m.trace.After
	if after == nil || m.Do == doType {
		return check
	}
	check.NoErrors = len(after.Errors) == 0
	if from, to := p.pathPattern(m.trace.From), p.pathPattern(m.trace.To); from != to {
		check.URL = to
	}
	own := slices.Clone(p.values)
	for _, earlier := range moves[:i+1] {
		if e := earlier.Target; e != nil {
			for _, cell := range e.Cells {
				own = append(own, value{name: "row", text: cell})
			}
			if e.Title {
				own = append(own, value{name: "row", text: e.Name})
			}
		}
	}
	praise := slices.DeleteFunc(slices.Clone(after.Texts), func(text string) bool { return len(text) > 120 || !successWords.MatchString(text) })
	for _, text := range fresh(slices.Concat(after.Notices, praise), m.before) {
		if words := steadyWords(template(text, own)); words != "" && len(fresh([]string{words}, m.before)) > 0 {
			check.Text = words
			return check
		}
	}
	// With no word of success, the signs are that the form or its button has gone, or that what was typed now shows.
	check.Gone = p.goneAfter(m.Target, after)
	for _, earlier := range slices.Backward(moves[:i]) {
		if earlier.wrote() || earlier.trace.To != m.trace.From {
			break
		}
		if earlier.Do != doType {
			continue
		}
		check.Gone = cmp.Or(check.Gone, p.goneAfter(earlier.Target, after))
		if v := p.valueOf(earlier, earlier.Text); v != nil && v.kind == KindText && !plainNumber.MatchString(v.text) && slices.Contains(after.Texts, v.text) {
			check.Text = "{{" + v.name + "}}"
		}
	}
	// A site may reword what was typed, as with Markdown, so that is the last resort.
	if check.Gone != nil {
		check.Text = ""
	}
	return check
}

// goneAfter returns a field or a button that the page no longer has. A row's is no sign: the next list may have more rows.
func (p *proposer) goneAfter(e *engine.Element, after *engine.Outline) *Target {
	// A longer outline may have been cut, and so proves no absence.
	const complete = 90
	if e == nil || e.Name == none || len(e.Row) > 0 || e.Role != "button" && e.InputType == "" ||
		len(after.Controls) > complete || slices.Contains(after.Controls, e.Name) {
		return nil
	}
	return &Target{Target: engine.Target{Role: e.Role, Name: literal(e.Name), Dialog: template(e.Dialog, p.values)}}
}

// steadyWords returns the part of a message that says it went well, or else its longest part without values.
func steadyWords(text string) string {
	best := ""
	for _, part := range varying.Split(text, -1) {
		part = strings.TrimFunc(part, func(r rune) bool { return !unicode.IsLetter(r) })
		good, bestGood := successWords.MatchString(part), successWords.MatchString(best)
		if len(part) >= 4 && !strings.ContainsAny(part, "{}") && (good && !bestGood || good == bestGood && len(part) > len(best)) {
			best = part
		}
	}
	return best
}

// pathPattern is an address's path, with a star for each segment that names a record.
func (p *proposer) pathPattern(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || address == "" {
		return ""
	}
	bare := func(text string) string { return notNamePart.ReplaceAllString(strings.ToLower(text), "") }
	segments := strings.Split(parsed.EscapedPath(), "/")
	for i, segment := range segments {
		text, _ := url.PathUnescape(segment)
		if strings.ContainsAny(segment, "0123456789%") || slices.ContainsFunc(p.values, func(v value) bool { return bare(v.text) != "" && bare(v.text) == bare(text) }) {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

// readsOf proposes to read each labelled value of the last page that the run's answer quotes.
func readsOf(traces []engine.Trace, answer string, entered []value) []Step {
	var steps []Step
	for _, trace := range slices.Backward(traces) {
		if trace.To != traces[len(traces)-1].To {
			break
		}
		for line := range strings.Lines(refMarks.ReplaceAllString(trace.Seen, "")) {
			match := labelValue.FindStringSubmatch(strings.TrimSpace(strings.TrimPrefix(line, "+ ")))
			if match == nil || strings.HasPrefix(line, "- ") {
				continue
			}
			_, typed := whole(match[2], entered)
			name := identifier(match[1])
			if !typed && name != "" && standsIn(answer, value{text: match[2]}) != nil && !slices.ContainsFunc(steps, func(s Step) bool { return s.As == name }) {
				steps = append(steps, Step{Do: doRead, As: name, Label: literal(match[1])})
			}
		}
		if trace.Sent > 0 {
			break
		}
	}
	return steps
}
