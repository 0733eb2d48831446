package runs

import (
	"fmt"

	"github.com/chaperone/chaperone/store"
)

// Code sorts the manager's refusals.
type Code string

// The codes of an Error.
const (
	CodeInvalid   Code = "invalid"
	CodeNoModel   Code = "no_model"
	CodeNoBrowser Code = "no_browser"
	// CodeConflict is a request that the run's state does not allow.
	CodeConflict Code = "conflict"
	// CodeBusy is a full queue, or a manager that is closing.
	CodeBusy Code = "busy"
)

// Error is a refusal, in one line that says what to do.
type Error struct {
	Code Code `json:"code"`
	// Field is the JSON name of the Spec's field at fault, if one is.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Invalid refuses a value. The field may be "".
func Invalid(field, format string, args ...any) error {
	return &Error{Code: CodeInvalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Conflict refuses what the present state does not allow.
func Conflict(format string, args ...any) error {
	return &Error{Code: CodeConflict, Message: fmt.Sprintf(format, args...)}
}

func wrongState(run store.Run, verb string) error {
	return Conflict("run %s cannot be %s: its state is %s", run.ID, verb, run.State)
}

var (
	errNoModel = &Error{Code: CodeNoModel, Message: "no model is set; choose one in the dashboard's settings, or start the daemon with CHAPERONE_MODEL=provider/name"}
	errClosing = &Error{Code: CodeBusy, Message: "Chaperone is shutting down; try again once it has restarted"}
)
