package browser

import (
	"cmp"
	"context"
)

// Field is one entry of a form.
type Field struct {
	Name, Label, Value string
	// Shown is a choice's visible text.
	Shown string
	// Options are a list's labels and values, as JSON, so that fields can be compared.
	Options              string
	Secret, File, Hidden bool
}

// Form is what a control's form would send.
type Form struct {
	Method, Action, Role string
	Fields               []Field
}

// Element is what the page says of a target.
type Element struct {
	Role, Name, Tag, InputType, Autocomplete, FieldName, Href string
	// Value is what a box or an item of a menu stands for, if its markup says.
	Value        string
	Hints, Title string
	// Nearby is the visible text of its row or container; Context is the same, less running clocks.
	Nearby, Context string
	// Invalid says which field keeps the browser from submitting the form.
	Invalid                                      string
	Checked, Editable, InDialog, Submits, Secret bool
	Form                                         *Form
	// Fields are those near a control that has no form.
	Fields []Field
	About  About
}

// Values are the fields that the element may send: its form's, or else those near it.
func (e Element) Values() []Field {
	if e.Form != nil {
		return e.Form.Fields
	}
	return e.Fields
}

// Describe reads a target. With enter, it describes what the Enter key would work.
func (w *Window) Describe(ctx context.Context, target *Target, enter bool) (Element, error) {
	var element Element
	err := target.world.call(ctx, "describe", object{"ref": target.Ref, "enter": enter}, &element)
	return element, cmp.Or(err, w.admit(target, element))
}

// admit refuses an element that cannot be acted on, and reports the secrets around one that can.
func (w *Window) admit(target *Target, element Element) error {
	if element.Tag == "iframe" || element.Tag == "frame" {
		return refuse(Unfit, "e%d is a frame; act on something inside it", target.Ref)
	}
	for _, field := range element.Values() {
		if field.Secret {
			w.options.Judge.Secret(field.Value)
		}
	}
	return nil
}
