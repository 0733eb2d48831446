package dashboard

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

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

// shown marks an error of the daemon's settings as fit for the owner to read.
func shown(err error) error {
	if err == nil {
		return nil
	}
	return invalid("", "%v", err)
}

func (d *Dashboard) changeSettings(r *http.Request) (reply, error) {
	ctx, settings := r.Context(), d.config.Settings
	value := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	switch change := r.PathValue("change"); change {
	case "model":
		return reply{Message: "Saved."}, shown(settings.SetModel(value("model"), value("url"), value("key")))
	case "test-model":
		if err := settings.SetModel(value("model"), value("url"), value("key")); err != nil {
			return reply{}, shown(err)
		}
		return reply{Message: "Saved. The model answered, and can call tools."}, shown(settings.CheckModel(ctx))
	case "retention":
		days, err := strconv.Atoi(value("days"))
		if err != nil || days < 0 || days > maxRetentionDays {
			return reply{}, invalid("days", "the days must be a whole number from 0 to %d", maxRetentionDays)
		}
		return reply{Message: "Saved."}, shown(settings.SetRetention(days))
	case "revoke-browser", "restore-browser":
		return reply{}, shown(d.config.Browsers.SetRevoked(ctx, value("id"), change == "revoke-browser"))
	case "add-companion":
		site, err := policy.ParseSite(value("site"))
		if err != nil {
			return reply{}, invalid("site", "%v", err)
		}
		companion, err := policy.ParseSite(value("companion"))
		if err != nil {
			return reply{}, invalid("companion", "%v", err)
		}
		return reply{}, d.config.Store.AddSiteRule(ctx, store.SiteRule{Site: site.String(), Kind: store.RuleCompanion, Value: companion.String()})
	case "remove-rule":
		return reply{}, d.config.Store.DeleteSiteRule(ctx, store.SiteRule{Site: value("site"), Kind: value("kind"), Value: r.PostFormValue("value")})
	}
	return reply{}, store.ErrNotFound
}
