package chores

import (
	"context"
	"slices"

	"github.com/chaperone/chaperone/agent/recipe"
	"github.com/chaperone/chaperone/policy"
)

// canonical spells sites in one way, and leaves out what is no site.
func canonical(entries []string) []string {
	sites := []string{}
	for _, entry := range entries {
		if site, err := policy.ParseSite(entry); err == nil && !slices.Contains(sites, site.String()) {
			sites = append(sites, site.String())
		}
	}
	return sites
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(some, one) })
}

// accepted returns those of the recipe's sites that the owner has named, now or before.
func accepted(r *recipe.Recipe, before, allow []string) []string {
	sites := canonical(r.Sites)
	return without(sites, without(sites, slices.Concat(before, canonical(allow))))
}

// accept adds the sites of the recipe that allow names.
func (l *Library) accept(ctx context.Context, r *recipe.Recipe, allow []string) error {
	l.editing.Lock()
	defer l.editing.Unlock()
	state, err := l.store.RecipeState(ctx, r.Name)
	sites := accepted(r, state.Sites, allow)
	if err != nil || slices.Equal(sites, state.Sites) {
		return err
	}
	state.Sites = sites
	return l.store.SetRecipeState(ctx, r.Name, state)
}
