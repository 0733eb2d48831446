package dashboard

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/marks"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const maxRetentionDays = 36500

type settingsView struct {
	Preferences
	Browsers      []Browser
	Rules         []store.SiteRule
	ExtensionDir  string
	ExtensionOnly bool
}

var natureLabels = map[gate.Nature]string{
	gate.Reads: "Only reads", gate.Housekeeping: "Housekeeping", gate.Noise: "Dropped as noise", gate.Writes: "Writes", gate.CarriesInput: "Carries each input",
}

func siteTitle(rule store.SiteRule) string {
	if rule.Site == "*" {
		return "Every site"
	}
	return card.Line(rule.Site)
}

func (d *Dashboard) showSettings(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	v := settingsView{Preferences: d.config.Settings.Current(), ExtensionDir: d.config.ExtensionDir, ExtensionOnly: d.config.ExtensionOnly}
	var errs [2]error
	v.Browsers, errs[0] = d.config.Browsers.List(ctx)
	v.Rules, errs[1] = d.config.Store.SiteRules(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	return d.render(w, r, frame{Title: "Settings", Section: "/settings"}, settingsPage(v))
}

func (d *Dashboard) changeSettings(r *http.Request) (reply, error) {
	ctx, settings := r.Context(), d.config.Settings
	switch change := r.PathValue("change"); change {
	case "model":
		return reply{Message: "Saved."}, forOwner(settings.SetModel(trimmed(r, "model"), trimmed(r, "url"), trimmed(r, "key")))
	case "test-model":
		if err := settings.SetModel(trimmed(r, "model"), trimmed(r, "url"), trimmed(r, "key")); err != nil {
			return reply{}, forOwner(err)
		}
		return reply{Message: "Saved. The model answered, and can call tools."}, forOwner(settings.CheckModel(ctx))
	case "retention":
		days, err := strconv.Atoi(trimmed(r, "days"))
		if err != nil || days < 0 || days > maxRetentionDays {
			return reply{}, runs.Invalid("days", "the days must be a whole number from 0 to %d", maxRetentionDays)
		}
		return reply{Message: "Saved."}, forOwner(settings.SetRetention(days))
	case "revoke-browser", "restore-browser":
		return reply{}, forOwner(d.config.Browsers.SetRevoked(ctx, trimmed(r, "id"), change == "revoke-browser"))
	case "add-companion":
		site, err := policy.ParseSite(trimmed(r, "site"))
		if err != nil {
			return reply{}, runs.Invalid("site", "%v", err)
		}
		companion, err := policy.ParseSite(trimmed(r, "companion"))
		if err != nil {
			return reply{}, runs.Invalid("companion", "%v", err)
		}
		return reply{}, d.config.Store.AddSiteRule(ctx, store.SiteRule{Site: site.String(), Kind: store.RuleCompanion, Value: companion.String()})
	case "remove-rule":
		rule := store.SiteRule{Site: trimmed(r, "site"), Kind: trimmed(r, "kind"), Value: r.PostFormValue("value")}
		if d.config.ExtensionOnly && marks.Tightens(rule) {
			return reply{}, runs.Conflict("decide_in_extension is set, and without this mark the gate would ask less")
		}
		return reply{}, d.config.Store.DeleteSiteRule(ctx, rule)
	}
	return reply{}, store.ErrNotFound
}
