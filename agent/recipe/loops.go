package recipe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chaperone/chaperone/agent/engine"
)

const (
	defaultRounds = 1000
	// listWait is how many seconds an empty list, or a last page, is doubted.
	listWait = 2
)

// listedRow is a row as the page has it at one moment.
type listedRow struct {
	cells []string
	mark  string
	// key is what no other row of the list says.
	key []string
	// own are the cells that it alone has, and index is its place in the list.
	own   []string
	index int
}

func (r listedRow) id() string { return strings.Join(r.cells, "\n") }

// became finds the row, among those new to the list, that is this one with other text. It is -1 if this one has left.
func (r listedRow) became(rows []listedRow, known map[string]bool) (at int, sure bool) {
	at, sure = -1, true
	for i, row := range rows {
		if known[row.id()] || row.mark != r.mark {
			continue
		}
		shared := slices.IndexFunc(r.own, func(cell string) bool { return slices.Contains(row.cells, cell) })
		// Rows from the next page come in below, and may share a cell by chance.
		switch below := i > r.index; {
		case shared == 0 || shared > 0 && !below:
			if at >= 0 {
				return -1, false
			}
			at = i
		case shared > 0 || !below:
			sure = false
		}
	}
	return at, sure || at >= 0
}

// listing is a call that reads a loop's list or its pager.
func (p *player) listing(ctx context.Context, s *Step, at place, tool string, wait int) (found *engine.Found, err error) {
	err = p.persist(ctx, s, at, func(s Step) error {
		replay := p.replay(s, at)
		replay.Wait = time.Duration(wait) * time.Second
		result, err := p.call(ctx, at, tool, nil, replay)
		found = result.Found
		return err
	})
	return found, err
}

func rowsOf(found *engine.Found) []listedRow {
	counts := map[string]int{}
	for _, cells := range found.Rows {
		for _, cell := range slices.Compact(slices.Sorted(slices.Values(cells))) {
			counts[cell]++
		}
	}
	rows := make([]listedRow, len(found.Rows))
	for i, cells := range found.Rows {
		own := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return counts[cell] > 1 })
		rows[i] = listedRow{cells: cells, mark: found.Marks[i], key: cells, own: own, index: i}
		if len(rows) == 1 {
			// With no other row to go by, a later cell may be one that every row has.
			rows[i].own = own[:min(len(own), 1)]
		} else if len(own) > 0 {
			rows[i].key = own[:1]
		}
	}
	return rows
}

// eachRow reads the list afresh after each row, since rows vanish, move, change and move up from the next page.
func (p *player) eachRow(ctx context.Context, s *Step, at place) error {
	// standing are the handled rows that were still there at the last look.
	var standing []listedRow
	handled, known := map[string]bool{}, map[string]bool{}
	for round := 0; ; round++ {
		found, err := p.listing(ctx, s, at, engine.ToolRows, cmp.Or(s.Wait, listWait))
		if err != nil {
			return err
		}
		rows, present := rowsOf(found), map[string]bool{}
		for _, row := range rows {
			present[row.id()] = true
		}
		var still []listedRow
		for _, old := range standing {
			if i := slices.IndexFunc(rows, func(row listedRow) bool { return row.id() == old.id() }); i >= 0 {
				still = append(still, rows[i])
			} else if i, sure := old.became(rows, known); !sure {
				return Broken{at.path, *s, fmt.Sprintf("it cannot be told whether a row is new, or is %.200q with other text", strings.Join(old.cells, ", "))}
			} else if i >= 0 {
				handled[rows[i].id()], still = true, append(still, rows[i])
			}
		}
		standing, known = still, present

		next := slices.IndexFunc(rows, func(row listedRow) bool { return !handled[row.id()] })
		switch limit := cmp.Or(s.Limit, defaultRounds); {
		case next < 0 || round == s.Limit && s.Limit > 0:
			return nil
		case round == limit:
			return Broken{at.path, *s, fmt.Sprintf("there are more than %d rows; give the loop a limit", limit)}
		case len(rows[next].cells) == 0:
			return Broken{at.path, *s, "a row has no text to know it by"}
		}
		row := rows[next]
		handled[row.id()], standing = true, append(standing, row)
		if err := p.steps(ctx, s.Steps, place{path: at.path, row: row.key, looping: true}); err != nil {
			return err
		}
	}
}

// eachPage ends where the pager's control is absent or disabled, or leads to a page that it has been on.
func (p *player) eachPage(ctx context.Context, s *Step, at place) error {
	look := func(wait int) (string, error) {
		found, err := p.listing(ctx, s, at, engine.ToolNext, wait)
		if err != nil {
			return "", err
		}
		return found.Page, nil
	}
	visited := map[string]bool{}
	for round := 1; ; round++ {
		if err := p.steps(ctx, s.Steps, place{path: at.path, row: at.row, looping: true}); err != nil || round == s.Limit {
			return err
		}
		page, err := look(cmp.Or(s.Wait, listWait))
		if err != nil || page == "" {
			return err
		}
		if round == cmp.Or(s.Limit, defaultRounds) {
			return Broken{at.path, *s, fmt.Sprintf("there are more than %d pages; give the loop a limit", round)}
		}
		visited[page] = true
		err = p.persist(ctx, s, at, func(s Step) error { return p.step(ctx, Step{Do: doClick, Target: s.Target, Wait: s.Wait}, at) })
		if err == nil {
			page, err = look(0)
		}
		if err != nil || visited[page] {
			return err
		}
	}
}
