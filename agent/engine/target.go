package engine

// Target names an element by what a person sees of it, so that it outlives ids and markup.
// An empty field says nothing. docs/recipes.md gives the rules of matching.
type Target struct {
	Role string `json:"role" yaml:"role"`
	Name string `json:"name,omitempty" yaml:"name,omitempty"`
	// Row lists whole texts of the element's row, and Mentions words within them.
	Row      []string `json:"row,omitempty" yaml:"row,omitempty"`
	Mentions []string `json:"mentions,omitempty" yaml:"mentions,omitempty"`
	// Section is the group or heading that it is under.
	Section string `json:"section,omitempty" yaml:"section,omitempty"`
	Dialog  string `json:"dialog,omitempty" yaml:"dialog,omitempty"`
	Frame   string `json:"frame,omitempty" yaml:"frame,omitempty"`
	// Field, Form and Link are its name in a form, that form's path, and where it leads.
	// They tell look-alikes apart, and vouch for an element that has moved.
	Field string `json:"field,omitempty" yaml:"field,omitempty"`
	Form  string `json:"form,omitempty" yaml:"form,omitempty"`
	Link  string `json:"link,omitempty" yaml:"link,omitempty"`
}
