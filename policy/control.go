package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// Field is one value of a form or a request.
type Field struct {
	Name string `json:"name,omitempty"`
	// Value is a file's name, for a file.
	Value  string `json:"value,omitempty"`
	Label  string `json:"label,omitempty"`
	File   bool   `json:"file,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	Hidden bool   `json:"hidden,omitempty"`
}

// Form is a form as one button would submit it.
type Form struct {
	Method string `json:"method,omitempty"`
	// Action is an absolute URL.
	Action string `json:"action,omitempty"`
	// Role is "search" for a form that says it is one.
	Role   string  `json:"role,omitempty"`
	Fields []Field `json:"fields,omitempty"`
}

// Control is an element as the browser reports it.
type Control struct {
	Role         string `json:"role,omitempty"`
	Name         string `json:"name,omitempty"`
	Tag          string `json:"tag,omitempty"`
	InputType    string `json:"input_type,omitempty"`
	Autocomplete string `json:"autocomplete,omitempty"`
	FieldName    string `json:"field_name,omitempty"`
	// Href is where a link leads. It is empty, "#" or a script for a link that acts as a button.
	Href string `json:"href,omitempty"`
	// Hints are its id, classes, icon names and attributes such as data-url.
	Hints string `json:"hints,omitempty"`
	// Nearby is the text of its row or dialog.
	Nearby string `json:"nearby,omitempty"`
	// Title is the page's.
	Title string `json:"title,omitempty"`
	// Submits is true when the gesture would submit Form.
	Submits  bool  `json:"submits,omitempty"`
	InDialog bool  `json:"in_dialog,omitempty"`
	Secret   bool  `json:"secret,omitempty"`
	Form     *Form `json:"form,omitempty"`
}

// Gesture is what the agent would do to a control.
type Gesture string

// The gestures.
const (
	Click  Gesture = "click"
	Type   Gesture = "type"
	Select Gesture = "select"
	// Press is a key that may activate the control, such as Enter or Space.
	Press  Gesture = "press"
	Upload Gesture = "upload"
	Drag   Gesture = "drag"
	Hover  Gesture = "hover"
	// AcceptDialog says yes to a native dialog, whose message is the control's Name.
	AcceptDialog Gesture = "accept_dialog"
)

// Classify returns the class of a gesture on a control, and why.
//
// Read does not mean that nothing will be sent. A button that submits no POST
// form and says only "save", or nothing, is Read: the write gate then asks, and
// can show the real request.
func Classify(g Gesture, c Control) (class Class, reason string) {
	if g == Hover {
		return Read, "hovering only shows things"
	}
	if g == AcceptDialog {
		return explain(promptClass(c.Name, true), "the dialog")
	}
	name := readLabel(c.Name)
	if c.passesChallenge(name) {
		return Bypass, "it answers a CAPTCHA or passes a security warning"
	}
	entersValue := g == Type || g == Select || g == Press && c.isField() && !c.Submits
	switch {
	case entersValue && c.isSecret(name):
		return Credential, "the field takes a password, a card's details or a one-time code"
	case entersValue:
		return Read, "it only fills in a field"
	case g == Upload:
		return Write, "it gives a file to the site"
	case g == Drag && c.Role != "slider" && c.Role != "button":
		return Read, "it only moves something on the page"
	case g == Drag:
		return explain(name.class(), "its label")
	case g == Click || g == Press:
		return c.classifyActivation(name)
	}
	return Write, fmt.Sprintf("the gesture %q is not known", g)
}

func explain(f finding, source string) (Class, string) {
	if !f.raised() {
		return Read, "nothing in " + source + " names a change"
	}
	return f.class, fmt.Sprintf("%s says %q", source, f.word)
}

func (c Control) classifyActivation(name label) (Class, string) {
	submits := c.Submits && c.Form != nil
	if c.isField() || c.isChoice() {
		if !submits {
			return Read, "it only picks a field or an option"
		}
		name = label{} // a field's label does not say what its form does
	}
	if !submits && c.isPlainLink() {
		return Read, "it follows a link"
	}
	// A clickable row or card is a link in all but name, and its words are content.
	if !submits && !c.isButton() && name.wordCount() > 8 && !slices.ContainsFunc(name.matches, func(m words.Match) bool { return m.Unspaced }) {
		return Read, "it opens an item"
	}

	class, reason := explain(name.class(), "its label")
	if class == Read {
		class, reason = c.classifyByContext(name)
	}
	if submits {
		return c.classifySubmit(name, class, reason)
	}
	return class, reason
}

// classifyByContext judges a control whose own words say nothing.
func (c Control) classifyByContext(name label) (Class, string) {
	// Outside a dialog, the text around a form's "Submit" is its fields' labels.
	saysYes := name.tags.Has(words.Yes)
	if name.confirms() && (c.InDialog || saysYes && c.Form.hasNoVisibleFields()) {
		if f := promptClass(c.Nearby, !saysYes); f.raised() {
			return explain(f, "the text that it confirms")
		}
	}
	hints := words.Identifier(c.Hints[:min(len(c.Hints), maxText)])
	nameless := len(strings.Join(name.tokens, "")) <= 1
	if name.tags&^(words.And|words.Yes) != 0 && !name.confirms() || len(name.tokens) > 3 || slices.ContainsFunc(hints, isAboutTheView) {
		return explain(finding{}, "its label")
	}
	var f finding
	if word := code.deleteIcon.In(append(hints, name.tokens...)); word != "" {
		f.raise(Delete, word)
	}
	if word := code.postIcon.In(hints); word != "" && nameless {
		f.raise(Post, word)
	}
	if word := code.purchaseIcon.In(hints); word != "" && nameless && !f.raised() {
		f.raise(Purchase, word)
	}
	if f.raised() {
		return explain(f, "its icon or markup")
	}
	return explain(f, "its label")
}

func isAboutTheView(hint string) bool {
	return oneOf(hint, "filter", "filters", "search", "sort", "cancel", "dismiss")
}

func (f *Form) hasNoVisibleFields() bool {
	return f == nil || !slices.ContainsFunc(f.Fields, func(f Field) bool { return !f.Hidden })
}

// classifySubmit adds what the form says to what its button says.
func (c Control) classifySubmit(name label, class Class, reason string) (Class, string) {
	request := c.Form.request(c.FieldName)
	signs := request.signs()
	searches := c.Form.Role == "search" && !signs.namesWrite
	if searches && class == Post && len(name.matches) == 1 {
		class = Read // many languages have one word for "submit" and "send"
	}
	if isSafeMethod(request.Method) {
		return class, reason
	}
	if class == Read && !signs.namesWrite && !name.tags.Has(words.Save) {
		_, reads := request.recogniseRead(signs, nil)
		if searches || reads || name.onlyReads() {
			return Read, "it searches, previews, or opens or leaves an editor"
		}
	}
	// A form's address and fields serve all its buttons, so "delete" on one is the better witness.
	if signs.class.rank() > max(class.rank(), Write.rank()) && (class != Delete || signs.class != Post) {
		return signs.class, fmt.Sprintf("its form says %q", signs.word)
	}
	if class == Read {
		return Write, "it submits a form"
	}
	return class, reason
}

// onlyReads is true of "Search", "Preview", "Edit" and a bare "Cancel".
func (l label) onlyReads() bool {
	if len(l.matches) == 0 || l.tags.Has(words.Commit|words.Add|words.Yes|words.Commitment) {
		return false
	}
	return l.tags.Has(words.Read) || l.tags.Has(words.Cancel) && l.matches[0].End-l.matches[0].Start == len(l.tokens)
}

func (l label) confirms() bool {
	return l.tags.Has(words.Yes|words.Okay) && !l.declines()
}

// declines is true of "Cancel" and "No, keep it", but not of "Yes, cancel it".
func (l label) declines() bool {
	if len(l.matches) > 0 && l.matches[0].Tag.Has(words.Yes) {
		return false
	}
	return l.tags.Has(words.Cancel | words.Not | words.Opener)
}

// IsConfirmation reports whether the control says yes in a dialog, with a
// plain yes or by naming the deed, as against cancelling.
func IsConfirmation(c Control) bool {
	if !c.InDialog || c.isField() || c.isChoice() {
		return false
	}
	name := readLabel(c.Name)
	return name.confirms() || name.class().raised()
}

func (c Control) isButton() bool {
	return oneOf(c.Role, "button", "menuitem") || oneOf(c.Tag, "button") || oneOf(c.InputType, "submit", "button", "image")
}

func (c Control) isField() bool {
	return oneOf(c.Role, "textbox", "searchbox", "combobox", "spinbutton", "listbox", "slider") || oneOf(c.Tag, "textarea", "select") ||
		oneOf(c.Tag, "input") && !c.isButton() && !c.isChoice()
}

func (c Control) isChoice() bool {
	return oneOf(c.Role, "checkbox", "radio", "switch", "option", "tab", "treeitem", "menuitemcheckbox", "menuitemradio", "columnheader") ||
		oneOf(c.InputType, "checkbox", "radio") || oneOf(c.Tag, "summary", "option")
}

// isPlainLink is true of a link that only leads somewhere. The write gate judges where.
func (c Control) isPlainLink() bool {
	href := strings.ToLower(strings.TrimSpace(c.Href))
	if href == "" || strings.HasSuffix(href, "#") || strings.HasSuffix(href, "#!") || strings.HasPrefix(href, "javascript:") {
		return false
	}
	hints := strings.ToLower(c.Hints)
	return c.Role != "button" && !strings.Contains(hints, "data-method") && !strings.Contains(hints, "turbo-method")
}

func (c Control) isSecret(name label) bool {
	if c.Secret || oneOf(c.InputType, "password") {
		return true
	}
	for token := range strings.FieldsSeq(strings.ToLower(c.Autocomplete)) {
		if strings.HasSuffix(token, "-password") || strings.HasPrefix(token, "cc-exp") || oneOf(token, "one-time-code", "cc-number", "cc-csc") {
			return true
		}
	}
	if c.Role == "searchbox" || oneOf(c.InputType, "search") || name.tags.Has(words.Look|words.Read) && !name.tags.Has(words.Secret) {
		return false
	}
	// "API key name" and "Password hint" are about a secret, and are none.
	if n := len(name.tokens); n > 1 && oneOf(name.tokens[n-1], "name", "hint", "label", "description") {
		return false
	}
	return name.tags.Has(words.Secret) || isSecretName(c.FieldName)
}

// passesChallenge finds the controls of CAPTCHAs and warning pages, and not mere talk of them.
func (c Control) passesChallenge(name label) bool {
	link := c.isPlainLink()
	// An issue about a certificate error has a longer title than the error's own page.
	title := readLabel(c.Title)
	titled := slices.ContainsFunc(title.matches, func(m words.Match) bool {
		return m.Tag.Has(words.Challenge) && title.wordCount()-(m.End-m.Start) <= 3
	})
	onChallenge := titled || (c.InDialog || name.confirms()) && readLabel(c.Nearby).tags.Has(words.Challenge)
	for _, m := range name.matches {
		if !m.Tag.Has(words.Bypass) {
			continue
		}
		// The end is where "Proceed to example.com (unsafe)" has it.
		bracketed := m.End == len(name.tokens) && strings.ContainsAny(c.Name, ")）")
		most := 2*(m.End-m.Start) >= len(name.tokens)
		switch {
		case onChallenge || bracketed:
			return true
		case link:
			if most && !m.Tag.Has(words.Noun) {
				return true
			}
		case !m.Tag.Has(words.Noun) || !name.tags.Has(words.Look|words.Set):
			return true
		}
	}
	// An invisible CAPTCHA marks a form's ordinary submit button.
	if !c.Submits && !link && code.captcha.In(words.Identifier(c.Hints[:min(len(c.Hints), maxText)]+" "+c.FieldName)) != "" && !name.class().raised() {
		return true
	}
	if name.declines() || name.tags.Has(words.Read|words.Look) {
		return false
	}
	return onChallenge && (name.confirms() || !link && !c.isField())
}
