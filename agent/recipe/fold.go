package recipe

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Repeated steps become a loop only where that is plain: a loop over every row of a list
// that was worked in part would do what nobody showed.

const maxBody = 12

var nextPage = regexp.MustCompile(`(?i)^[›»→>]+$|\b(next|older|weiter|nächste|suivante?|siguiente|próxim[ao]|successiv[ao]|volgende)\b|далее|следующ|次へ|下一页`)

// rowOf is what tells a draft's row from the others, or "".
func (d draft) rowOf() string {
	switch {
	case d.element == nil || d.Target == nil || d.element.Peers == 0:
		return ""
	case d.element.Title && len(d.element.Row) == 0:
		return d.element.Name
	}
	return strings.Join(d.element.Row, "\n")
}

// general is a round's steps as they would be for any row.
func general(round []draft) []Step {
	first := round[0].element
	var own []value
	for _, text := range append(slices.Clone(first.Row), first.Name) {
		if text != first.Name || first.Title {
			own = append(own, value{name: "row", text: text})
		}
	}
	var steps []Step
	for _, d := range round {
		s := d.mapped(func(text string) string { return text })
		if t := s.Target; t != nil && d.element != nil {
			t.Form, t.Link = "", ""
			if d.rowOf() != "" && (d.element == first || slices.ContainsFunc(own, func(v value) bool { return slices.Contains(d.element.Cells, v.text) })) {
				t.ThisRow, t.Row, t.Mentions, t.Field = true, nil, nil, ""
				if d.element.Title && len(d.element.Row) == 0 {
					t.Name = title
				}
			}
			if template(t.Dialog, own) != t.Dialog {
				t.Dialog = anyDialog
			}
			if template(t.Section, own) != t.Section {
				t.Section = ""
			}
		}
		steps = append(steps, s)
	}
	return steps
}

// alike compares two rounds. A notice that was still showing from the first leaves the later ones a weaker check.
func alike(a, b []Step) bool {
	return slices.EqualFunc(a, b, func(x, y Step) bool { return x.Do == doCheck && y.Do == doCheck || reflect.DeepEqual(x, y) })
}

func foldRows(drafts []draft) []draft {
	var folded []draft
	var loops []Step
	for i := 0; i < len(drafts); {
		loop, length := rowLoop(drafts[i:], loops)
		if length == 0 {
			folded, i = append(folded, drafts[i]), i+1
			continue
		}
		loops, folded, i = append(loops, loop), append(folded, draft{Step: loop}), i+length
	}
	return folded
}

// rowLoop returns the loop that the drafts begin with, and how many of them it stands for.
func rowLoop(drafts []draft, earlier []Step) (Step, int) {
	if drafts[0].rowOf() == "" {
		return Step{}, 0
	}
	for size := 1; size <= min(maxBody, len(drafts)); size++ {
		body, rows, length := general(drafts[:size]), []string{drafts[0].rowOf()}, size
		for length < len(drafts) {
			round := drafts[length:min(length+size, len(drafts))]
			// Nobody goes back to the list after its last row.
			short := len(round) == size-1 && slices.Contains([]string{doBack, doOpen, doCloseTab}, body[size-1].Do)
			if round[0].rowOf() == "" || slices.Contains(rows, round[0].rowOf()) || len(round) < size && !short || !alike(body[:len(round)], general(round)) {
				break
			}
			rows, length = append(rows, round[0].rowOf()), length+len(round)
		}
		if len(rows) < drafts[0].element.Peers {
			continue
		}
		// The last page may have a single row.
		if i := slices.IndexFunc(earlier, func(loop Step) bool { return alike(loop.Steps, body) }); i >= 0 {
			return earlier[i], length
		}
		if len(rows) > 1 {
			list := *body[0].Target
			list.ThisRow = false
			return Step{Do: doEachRow, Target: &list, Steps: body}, length
		}
	}
	return Step{}, 0
}

// pager is the control of a click that turns the page, or nil.
func (d draft) pager() *Target {
	if d.Do != doClick || d.Target == nil || d.Sends || !nextPage.MatchString(d.Target.Name) {
		return nil
	}
	t := *d.Target
	t.Link, t.Form, t.Row = "", "", nil
	return &t
}

// foldPages finds the same loop or extraction on either side of a "Next".
func foldPages(drafts []draft) []draft {
	for turn := 0; turn < len(drafts); turn++ {
		pager := drafts[turn].pager()
		for size := min(maxBody, turn, len(drafts)-turn-1); pager != nil && size > 0; size-- {
			body, end := stepsOf(drafts[turn-size:turn]), turn
			for end+size < len(drafts) && reflect.DeepEqual(drafts[end].pager(), pager) && alike(body, stepsOf(drafts[end+1:end+1+size])) {
				end += 1 + size
			}
			if end > turn && slices.ContainsFunc(body, func(s Step) bool { return s.Do == doEachRow || s.Do == doTable }) {
				drafts = slices.Replace(drafts, turn-size, end, draft{Step: Step{Do: doEachPage, Target: pager, Steps: body}})
				turn -= size
				break
			}
		}
	}
	return drafts
}
