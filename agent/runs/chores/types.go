package chores

import (
	"encoding/json"
	"time"

	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// The limits of what is handed in.
const (
	// MaxRecipeBytes bounds a recipe's file.
	MaxRecipeBytes = 256 << 10
	// MaxRowsBytes bounds a CSV or xlsx file.
	MaxRowsBytes = 5 << 20
)

// Entry is a recipe in a list.
type Entry struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Sites       []string `json:"sites"`
	// Unaccepted are the sites that the owner must still allow before it runs.
	Unaccepted []string    `json:"unaccepted,omitempty"`
	Parameters []Parameter `json:"parameters"`
	// Error says why the file cannot be read as a recipe. Such a file is listed, and can be edited.
	Error string `json:"error,omitempty"`
	// Mended is true while a mend waits for the owner.
	Mended    bool      `json:"mended,omitempty"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Parameter is a value that each run, or each row, brings.
type Parameter struct {
	Name string `json:"name"`
	// Kind is text, number, date, boolean or file.
	Kind     string `json:"kind"`
	Default  string `json:"default,omitempty"`
	Required bool   `json:"required"`
}

// Detail is one recipe in full.
type Detail struct {
	Entry
	// Source is the file as it is.
	Source string `json:"source"`
	// Steps has one readable line for each step, indented within a loop.
	Steps []string `json:"steps"`
	Mend  *Mend    `json:"mend,omitempty"`
}

// Mend is what a model changed during a run. The recipe's file stays as it was until the owner accepts it.
type Mend struct {
	RunID   string   `json:"run_id"`
	Changes []Change `json:"changes"`
	// Source is the file as it would be.
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"created_at"`
}

// Change is one mended step.
type Change struct {
	Before string `json:"before"`
	After  string `json:"after"`
	// Why is how the step broke.
	Why string `json:"why,omitempty"`
}

// Request is what one run of a recipe is started with.
type Request struct {
	// Values are the parameters. With Rows, they fill those that have no column.
	Values map[string]string `json:"values,omitempty"`
	// Rows is a CSV or xlsx file, and RowsName its name, for messages.
	Rows     []byte `json:"rows,omitempty"`
	RowsName string `json:"rows_name,omitempty"`
	// RowsDir is the absolute path of the file's folder, where the relative paths in a column of files start.
	RowsDir string `json:"rows_dir,omitempty"`
	// Sheet picks a sheet of an xlsx file by name. Default: the one that has the recipe's columns.
	Sheet string `json:"sheet,omitempty"`
	// Dates is "dmy" or "mdy", and Decimal is "." or ",", for a file that is ambiguous without them.
	Dates   string `json:"dates,omitempty"`
	Decimal string `json:"decimal,omitempty"`
	// Again also sends the rows that an earlier run has finished. It never sends a row whose outcome is unknown.
	Again bool `json:"again,omitempty"`
	// Allow accepts sites of the recipe, for good. Any other site is allowed for this run only.
	Allow        []string       `json:"allow,omitempty"`
	AllowPrivate bool           `json:"allow_private,omitempty"`
	Strict       bool           `json:"strict,omitempty"`
	ReadOnly     bool           `json:"read_only,omitempty"`
	Permit       []policy.Class `json:"permit,omitempty"`
	Browser      string         `json:"browser,omitempty"`
	// Baseline is the data of an earlier run. With it, the answer begins with what has changed.
	Baseline json.RawMessage `json:"-"`
}

// RowState is where a row is in its life.
type RowState string

// The states of a row.
const (
	RowPending RowState = store.RowPending
	RowRunning RowState = store.RowRunning
	RowDone    RowState = store.RowDone
	// RowFailed sent nothing, or was refused by the site. It runs again with the file.
	RowFailed RowState = store.RowFailed
	// RowUnknown may have been sent, and is not sent again until a person says that it was not.
	RowUnknown RowState = store.RowUnknown
	// RowSkipped was left unticked or denied, or its run ended first.
	RowSkipped RowState = store.RowSkipped
	// RowDoneBefore was finished by an earlier run.
	RowDoneBefore RowState = store.RowDoneBefore
)

// Row is one row of a batch.
type Row struct {
	// Number counts the batch's rows from 1. Line is the row's number in the spreadsheet.
	Number int `json:"number"`
	Line   int `json:"line"`
	// Values are in the order of the batch's Columns.
	Values []string `json:"values"`
	State  RowState `json:"state"`
	// Note says why a row is not done.
	Note string `json:"note,omitempty"`
	// Extracted holds what the recipe read for this row. A table is JSON.
	Extracted map[string]string `json:"extracted,omitempty"`
	Millis    int64             `json:"millis,omitempty"`
}

// Progress counts a batch's rows by state.
type Progress struct {
	Total int `json:"total"`
	// Pending includes the row that is running.
	Pending    int `json:"pending"`
	Done       int `json:"done"`
	DoneBefore int `json:"done_before"`
	Failed     int `json:"failed"`
	Unknown    int `json:"unknown"`
	Skipped    int `json:"skipped"`
}

// Batch is a run of a recipe over rows.
type Batch struct {
	RunID  string `json:"run_id"`
	Recipe string `json:"recipe"`
	File   string `json:"file"`
	// Columns are the names of the parameters.
	Columns  []string `json:"columns"`
	Progress Progress `json:"progress"`
	// Reviewable is true while Review has a table to show.
	Reviewable bool  `json:"reviewable"`
	Rows       []Row `json:"rows"`
}

// Page picks rows of a batch: those after the row numbered After. A Limit of 0 means all, and -1 none.
type Page struct{ After, Limit int }

// Review is what each row still to run would send at one step.
type Review struct {
	// ID stands for exactly this table. Tick must bring it.
	ID    string `json:"id"`
	RunID string `json:"run_id"`
	// Card is the real card that the table is drawn from, which is that of its first row.
	Card store.Approval `json:"card"`
	// Columns name the values that differ between rows.
	Columns []string `json:"columns"`
	// Same are the values that every row sends alike.
	Same []store.Field `json:"same"`
	// Unseen are the parameters that differ between rows and are not on the card. A row whose request they change asks again.
	Unseen []string    `json:"unseen,omitempty"`
	Rows   []ReviewRow `json:"rows"`
}

// ReviewRow is one line of a Review.
type ReviewRow struct {
	Number int      `json:"number"`
	Line   int      `json:"line"`
	Values []string `json:"values"`
}
