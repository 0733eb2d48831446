package dashboard

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/store"
)

// valuePrefix keeps a parameter's input apart from the form's own.
const valuePrefix = "value."

type recipeView struct {
	chores.Detail
	Schedules []Schedule
	Browsers  []Browser
}

func recipePath(name string, rest ...string) string {
	return strings.Join(append([]string{"/recipes", url.PathEscape(name)}, rest...), "/")
}

func parameterHelp(p chores.Parameter) string {
	switch {
	case p.Required:
		return "Needed"
	case p.Default == "":
		return "Optional"
	}
	return "Default: " + card.Clip(card.Line(p.Default), 60)
}

func (d *Dashboard) showRecipes(w http.ResponseWriter, r *http.Request) error {
	entries, err := d.config.Chores.List(r.Context())
	if err != nil {
		return err
	}
	return d.render(w, r, frame{Title: "Recipes", Section: "/recipes"}, recipesPage(entries))
}

func (d *Dashboard) showRecipe(w http.ResponseWriter, r *http.Request) error {
	var v recipeView
	var errs [3]error
	v.Detail, errs[0] = d.config.Chores.Get(r.Context(), r.PathValue("name"))
	v.Schedules, errs[1] = d.config.Schedules.List(r.Context())
	v.Browsers, errs[2] = d.connectedBrowsers(r.Context())
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	v.Schedules = slices.DeleteFunc(v.Schedules, func(s Schedule) bool { return s.Recipe != v.Name })
	return d.render(w, r, frame{Title: v.Name, Section: "/recipes"}, recipePage(v))
}

func (d *Dashboard) sendRecipe(w http.ResponseWriter, r *http.Request) error {
	recipe, err := d.config.Chores.Get(r.Context(), r.PathValue("name"))
	if err == nil {
		attach(w, recipe.Name+".yaml", "application/yaml")
		_, _ = io.WriteString(w, recipe.Source)
	}
	return err
}

func (d *Dashboard) importRecipe(r *http.Request) (reply, error) {
	name, source, err := readUpload(r, "source", chores.MaxRecipeBytes)
	if err != nil || name == "" {
		return reply{}, cmp.Or(err, runs.Invalid("source", "choose a recipe's file"))
	}
	recipe, err := d.config.Chores.Put(r.Context(), trimmed(r, "name"), source, nil, ticked(r, "replace"))
	return reply{Go: recipePath(recipe.Name)}, err
}

func (d *Dashboard) commandRecipe(r *http.Request) (reply, error) {
	ctx, library, name := r.Context(), d.config.Chores, r.PathValue("name")
	// The page's forms follow from the recipe, so a change to that loads them afresh.
	again := reply{Go: recipePath(name)}
	switch r.PathValue("command") {
	case "run":
		return d.runRecipe(r, name)
	case "schedule":
		return d.addSchedule(r, name)
	case "edit":
		// A form turns each line break into CRLF.
		_, err := library.Put(ctx, name, []byte(strings.ReplaceAll(r.PostFormValue("source"), "\r\n", "\n")), nil, true)
		return again, err
	case "keep-mend":
		_, err := library.AcceptMend(ctx, name, r.PostFormValue("run"))
		return again, err
	case "discard-mend":
		return reply{Message: "The recipe stays as it was."}, library.RejectMend(ctx, name)
	case "delete":
		return reply{Go: "/recipes"}, library.Delete(ctx, name)
	}
	return reply{}, store.ErrNotFound
}

// requestOf reads what the forms of a run and of a schedule have in common.
func (d *Dashboard) requestOf(r *http.Request, name string) (chores.Detail, chores.Request, error) {
	request := chores.Request{
		Values: map[string]string{}, Allow: r.PostForm["allow"], Browser: trimmed(r, "browser"),
		AllowPrivate: ticked(r, "allow_private"), Permit: permitted(r),
	}
	recipe, err := d.config.Chores.Get(r.Context(), name)
	if err != nil {
		return recipe, request, err
	}
	for _, site := range recipe.Unaccepted {
		if !slices.Contains(request.Allow, site) {
			return recipe, request, runs.Invalid("allow", "the recipe runs once you accept its site %s", site)
		}
	}
	for _, p := range recipe.Parameters {
		if value := r.PostFormValue(valuePrefix + p.Name); value != "" {
			request.Values[p.Name] = strings.ReplaceAll(value, "\r\n", "\n")
		}
	}
	return recipe, request, nil
}

func (d *Dashboard) runRecipe(r *http.Request, name string) (_ reply, err error) {
	recipe, request, err := d.requestOf(r, name)
	if err != nil {
		return reply{}, err
	}
	if request.RowsName, request.Rows, err = readUpload(r, "rows", chores.MaxRowsBytes); err != nil {
		return reply{}, err
	}
	request.Sheet, request.Dates, request.Decimal = trimmed(r, "sheet"), trimmed(r, "dates"), trimmed(r, "decimal")
	request.Again, request.Strict, request.ReadOnly = ticked(r, "again"), ticked(r, "strict"), ticked(r, "read_only")
	d.uploading.RLock()
	defer d.uploading.RUnlock()
	for _, p := range recipe.Parameters {
		folder, paths, saveErr := d.saveUploads(r, valuePrefix+p.Name)
		defer func() {
			if err != nil {
				err = errors.Join(err, os.RemoveAll(folder))
			}
		}()
		if saveErr != nil {
			return reply{}, saveErr
		}
		if len(paths) > 0 {
			request.Values[p.Name] = paths[0]
		}
	}
	run, err := d.config.Chores.Start(r.Context(), d.config.Actor, name, request)
	return reply{Go: runPath(run.ID)}, err
}
