package api

import (
	"context"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/marks"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

func (s *Server) listSiteProfiles(ctx context.Context, _ request) (any, error) {
	all := client.SiteProfiles{Marks: []client.Mark{}}
	for _, p := range gate.Shipped() {
		all.Shipped = append(all.Shipped, client.ShippedProfile{Name: p.Name, Operations: len(p.Entries), InUse: !s.WithoutShippedProfiles})
	}
	rules, err := s.Store.SiteRules(ctx)
	for _, rule := range rules {
		if mark, ok := marks.Describe(rule); ok {
			all.Marks = append(all.Marks, mark)
		}
	}
	return all, err
}

func (s *Server) exportShippedProfile(_ context.Context, r request) (any, error) {
	var names []string
	for _, p := range gate.Shipped() {
		if strings.EqualFold(p.Name, r.id()) {
			return sendProfile(r, p.Name, p.Entries)
		}
		names = append(names, p.Name)
	}
	return nil, refuse(client.CodeNotFound, "there is no shipped site profile %q; there are %s", r.id(), strings.Join(names, ", "))
}

func (s *Server) exportMarks(ctx context.Context, r request) (any, error) {
	rules, err := s.Store.SiteRules(ctx)
	if err != nil {
		return nil, err
	}
	named := r.URL.Query().Get("site")
	if named == "" {
		return sendProfile(r, "Marks", marks.Entries(rules))
	}
	site, err := policy.ParseSite(named)
	if err != nil {
		return nil, invalid("site", "%v", err)
	}
	entries := marks.Entries(slices.DeleteFunc(rules, func(rule store.SiteRule) bool { return rule.Site != site.String() }))
	if len(entries) == 0 {
		return nil, refuse(client.CodeNotFound, "there is no mark for %s; `chaperone site-profile list` shows each mark's site", site)
	}
	return sendProfile(r, "Marks for "+site.String(), entries)
}

func sendProfile(r request, name string, entries []gate.Entry) (any, error) {
	r.w.Header().Set("Content-Type", "application/json")
	_, _ = r.w.Write(marks.Export(name, entries)) // Only a caller that has left makes this fail.
	return streamed{}, nil
}

func (s *Server) importMarks(ctx context.Context, r request) (any, error) {
	if s.ExtensionOnly {
		return nil, refuse(client.CodeForbidden, "decide_in_extension is set, and an import lets requests pass unasked: mark them on their cards in the extension")
	}
	file, err := r.body()
	if err != nil {
		return nil, err
	}
	return list(marks.Import(ctx, s.Store, file))
}

func (s *Server) removeMark(ctx context.Context, r request) (any, error) {
	rules, err := s.Store.SiteRules(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(rules, func(rule store.SiteRule) bool {
		mark, ok := marks.Describe(rule)
		return ok && mark.ID == r.id()
	})
	switch {
	case i < 0:
		return nil, refuse(client.CodeNotFound, "there is no mark %q; `chaperone site-profile list` lists them", r.id())
	case s.ExtensionOnly && marks.Tightens(rules[i]):
		return nil, refuse(client.CodeForbidden, "decide_in_extension is set, and without this mark the gate would ask less")
	}
	return nil, s.Store.DeleteSiteRule(ctx, rules[i])
}
