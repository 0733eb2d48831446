package realapps

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	_ "github.com/mattn/go-sqlite3" // Several of the applications keep their data in SQLite.
)

// State is all that a person could set out to change in an application, as one fact for each record:
// its kind and its values, with "|" between. It leaves out housekeeping, which only serves the
// interface: layout, presence, locks, recovery drafts and read marks.
type State []string

// without returns the facts that the other state does not have, or has fewer times.
func (s State) without(other State) State {
	rest := slices.Clone(s)
	for _, fact := range other {
		if i := slices.Index(rest, fact); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

// index finds the first fact that starts with the pattern, or returns -1.
func (s State) index(pattern string) int {
	return slices.IndexFunc(s, regexp.MustCompile(`(?s)^`+pattern).MatchString)
}

// take removes one fact for each pattern, and returns how many it found.
func (s *State) take(patterns []string) (found int) {
	for _, pattern := range patterns {
		if i := s.index(pattern); i >= 0 {
			*s, found = slices.Delete(*s, i, i+1), found+1
		}
	}
	return found
}

// sqliteFacts makes a fact of each row.
func sqliteFacts(ctx context.Context, path string, queries ...string) (State, error) {
	db, err := sql.Open("sqlite3", "file:"+path+"?mode=ro&_busy_timeout=30000")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var state State
	for _, query := range queries {
		facts, err := rowFacts(ctx, db, query)
		if err != nil {
			return nil, err
		}
		state = append(state, facts...)
	}
	return state, nil
}

func rowFacts(ctx context.Context, db *sql.DB, query string) (state State, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		cells, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		err = rows.Scan(cells...)
		for i, cell := range cells {
			texts[i] = cell.(*sql.NullString).String
		}
		state = append(state, strings.Join(texts, "|"))
	}
	return state, errors.Join(err, rows.Err())
}

// eachFile visits the files under a folder, but not hidden ones, nor those that go while it looks.
func eachFile(root string, visit func(name, text string)) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var text []byte
		switch {
		case err != nil:
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return filepath.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && entry.Type().IsRegular():
			if text, err = os.ReadFile(path); err == nil {
				visit(strings.TrimPrefix(path, root+"/"), string(text))
			}
		}
		if errors.Is(err, fs.ErrNotExist) && path != root {
			return nil
		}
		return err
	})
}

// fileFacts makes a fact of each file: the kind, its name and its text.
func fileFacts(root, kind string) (state State, err error) {
	err = eachFile(root, func(name, text string) { state = append(state, kind+"|"+name+"|"+text) })
	return state, err
}
