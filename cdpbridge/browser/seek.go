package browser

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// Description names an element by what a person sees of it. An empty field says nothing.
type Description struct {
	Role     string   `json:"role"`
	Name     string   `json:"name"`
	Row      []string `json:"row"`
	Mentions []string `json:"mentions"`
	Section  string   `json:"section"`
	Dialog   string   `json:"dialog"`
	Frame    string   `json:"frame"`
	Field    string   `json:"field"`
	Form     string   `json:"form"`
	Link     string   `json:"link"`
}

// About is an element's description, with what a recipe is proposed from.
type About struct {
	Description
	// Cells are all the texts of its row, and Peers counts the rows that have such a control.
	Cells []string
	Peers int
	// Title is true for a link that begins its row.
	Title bool
}

// Sighting is an element that fits a description.
type Sighting struct {
	Target *Target
	Cells  []string
	// Mark is where its row's links and forms lead, which outlasts a change of the row's text.
	Mark     string
	Value    string
	Disabled bool
}

type candidate struct {
	Sighting
	Ref                                    int
	Sections, RowSections                  []string
	Dialog, Frame, Field, Form, Link, Href string
	// Impostor is true when the field or the form that was described is on the page, and is another.
	Impostor bool
}

// Seek returns the elements that fit a description, in any frame that may be read. With best, it
// leaves out those that fit less well than others; more than one is then a true ambiguity.
func (w *Window) Seek(ctx context.Context, wanted Description, best bool) ([]Sighting, error) {
	var all []candidate
	err := w.inEachFrame(ctx, func(ctx context.Context, wd *world) error {
		var found []candidate
		err := wd.callNumbering(ctx, "seek", wanted, &found)
		for _, c := range found {
			c.Target = &Target{Ref: c.Ref, world: wd}
			all = append(all, c)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if all = wanted.admit(all); best {
		all = wanted.narrow(all)
	}
	sightings := make([]Sighting, len(all))
	for i, c := range all {
		sightings[i] = c.Sighting
	}
	return sightings, nil
}

var (
	bracketedCount = regexp.MustCompile(`\s*\(\d+\)|[\s*:]+$`)
	digits         = regexp.MustCompile(`\d+`)
)

func sameName(a, b string) bool {
	return strings.EqualFold(bracketedCount.ReplaceAllString(a, ""), bracketedCount.ReplaceAllString(b, ""))
}

func (d Description) inRow() bool { return len(d.Row)+len(d.Mentions) > 0 }

// admit keeps the candidates that stand where the description says, or else the only one, if it has plainly moved.
func (d Description) admit(all []candidate) []candidate {
	all = slices.DeleteFunc(all, func(c candidate) bool {
		return c.Impostor || !sameName(c.Dialog, d.Dialog) && (d.Dialog != "(any)" || c.Dialog == "")
	})
	inPlace := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !d.holds(c) })
	if len(inPlace) > 0 {
		return inPlace
	}
	if moved := oneDestination(all); len(moved) == 1 && d.vouchesFor(moved[0]) {
		return moved
	}
	return nil
}

func (d Description) holds(c candidate) bool {
	switch {
	case d.Frame != "" && !sameName(d.Frame, c.Frame):
		return false
	case d.Section == "(none)":
		return len(c.Sections) == 0 || (d.inRow() || d.Name == "(title)") && len(c.RowSections) == 0
	}
	return d.Section == "" || slices.ContainsFunc(c.Sections, func(name string) bool { return sameName(name, d.Section) })
}

func (d Description) vouchesFor(c candidate) bool {
	if d.Link != "" && d.Link == c.Link {
		return true
	}
	// "Invoice 7" has not moved to "Invoice 8".
	if slices.ContainsFunc(c.Sections, func(name string) bool {
		return !sameName(name, d.Section) && sameName(digits.ReplaceAllString(name, ""), digits.ReplaceAllString(d.Section, ""))
	}) {
		return false
	}
	return d.Form != "" && d.Form == c.Form && d.Field == c.Field ||
		d.inRow() && (d.Frame == "" || sameName(d.Frame, c.Frame)) && (d.Section == "(none)" || len(c.Sections) == 0)
}

// narrow goes by what the description says, and never by the order on the page.
func (d Description) narrow(all []candidate) []candidate {
	for _, fits := range []func(candidate) bool{
		func(c candidate) bool { return d.Field != "" && c.Field == d.Field },
		func(c candidate) bool { return d.Form != "" && c.Form == d.Form },
		func(c candidate) bool { return d.Link != "" && c.Link == d.Link },
		func(c candidate) bool {
			return d.Section != "" && sameName(append(c.Sections, "(none)")[0], d.Section)
		},
	} {
		if slices.ContainsFunc(all, fits) {
			all = slices.DeleteFunc(all, func(c candidate) bool { return !fits(c) })
		}
	}
	return oneDestination(all)
}

// oneDestination takes links to one address for one link, as with a pager above and below a list.
func oneDestination(all []candidate) []candidate {
	if len(all) > 1 && all[0].Href != "" && !slices.ContainsFunc(all, func(c candidate) bool { return c.Href != all[0].Href }) {
		return all[:1]
	}
	return all
}
