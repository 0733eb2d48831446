package api

import (
	"bytes"
	"cmp"
	"context"

	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/store"
)

var resultTypes = map[string]string{
	"csv":  "text/csv; charset=utf-8",
	"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func (s *Server) listRecipes(ctx context.Context, _ request) (any, error) {
	return list(s.Chores.List(ctx))
}

func (s *Server) showRecipe(ctx context.Context, r request) (any, error) {
	return s.Chores.Get(ctx, r.id())
}

func (s *Server) putRecipe(ctx context.Context, r request) (any, error) {
	in, err := decode[client.RecipeFile](r)
	if err != nil {
		return nil, err
	}
	return s.Chores.Put(ctx, in.Name, []byte(in.Source), in.Allow, in.Replace)
}

func (s *Server) saveRecipe(ctx context.Context, r request) (any, error) {
	in, inErr := decode[client.RecipeName](r)
	run, err := s.run(ctx, r, r.id())
	if err := cmp.Or(inErr, err); err != nil {
		return nil, err
	}
	return s.Chores.SaveRun(ctx, run.ID, in.Name, in.Replace)
}

func (s *Server) deleteRecipe(ctx context.Context, r request) (any, error) {
	return nil, s.Chores.Delete(ctx, r.id())
}

func (s *Server) acceptMend(ctx context.Context, r request) (any, error) {
	in, err := decode[client.MendChoice](r)
	if err != nil {
		return nil, err
	}
	return s.Chores.AcceptMend(ctx, r.id(), in.RunID)
}

func (s *Server) rejectMend(ctx context.Context, r request) (any, error) {
	return nil, s.Chores.RejectMend(ctx, r.id())
}

func (s *Server) runRecipe(ctx context.Context, r request) (any, error) {
	in, err := decode[client.RecipeRun](r)
	if err != nil {
		return nil, err
	}
	// A standing grant is bound to its actor, and must hold however the owner starts the recipe.
	return withBrowser(ctx, s, func() (store.Run, error) { return s.Chores.Start(ctx, webguard.Owner, r.id(), in) })
}

func (s *Server) listRows(ctx context.Context, r request) (any, error) {
	limit, limitErr := r.limit()
	after, afterErr := r.number("after", 0)
	run, err := s.run(ctx, r, r.id())
	if err := cmp.Or(limitErr, afterErr, err); err != nil {
		return nil, err
	}
	batch, err := s.Chores.Batch(ctx, run.ID, chores.Page{After: int(after), Limit: limit})
	batch.Rows, err = list(batch.Rows, err)
	return batch, err
}

func (s *Server) sendResults(ctx context.Context, r request) (any, error) {
	format := cmp.Or(r.URL.Query().Get("format"), "csv")
	if resultTypes[format] == "" {
		return nil, invalid("format", "the format is csv or xlsx")
	}
	if _, err := s.run(ctx, r, r.id()); err != nil {
		return nil, err
	}
	// A failure halfway must not pass for a short file.
	var file bytes.Buffer
	if err := s.Chores.Results(ctx, r.id(), format, &file); err != nil {
		return nil, err
	}
	r.w.Header().Set("Content-Type", resultTypes[format])
	_, _ = file.WriteTo(r.w) // Only a caller that has left makes this fail.
	return streamed{}, nil
}

func (s *Server) showReview(ctx context.Context, r request) (any, error) {
	if _, err := s.run(ctx, r, r.id()); err != nil {
		return nil, err
	}
	return s.Chores.Review(ctx, r.id())
}

func (s *Server) tick(ctx context.Context, r request) (any, error) {
	in, inErr := decode[client.Ticks](r)
	_, err := s.run(ctx, r, r.id())
	if err := cmp.Or(inErr, err); err != nil {
		return nil, err
	}
	switch {
	case in.Rows == nil:
		return nil, invalid("rows", "list the numbers of the rows to approve; an empty list skips them all")
	case s.ExtensionOnly && len(in.Rows) > 0:
		return nil, refuse(client.CodeForbidden, "decide_in_extension is set: approve each row in the extension's popup")
	}
	return nil, s.Chores.Tick(ctx, r.id(), in.ReviewID, in.Rows, r.caller.Name)
}
