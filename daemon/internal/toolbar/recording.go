package toolbar

import (
	"context"
	"errors"
	"strings"

	"github.com/chaperone/chaperone/agent/recipe"
	"github.com/chaperone/chaperone/internal/card"
)

// recording is what the popup shows of one.
type recording struct {
	Ended bool `json:"ended"`
	// Problem says why it ended by itself, or cannot be saved.
	Problem string   `json:"problem"`
	Steps   []string `json:"steps"`
	Sites   []string `json:"sites"`
}

// recording returns nil if the browser has none.
func (t *Toolbar) recording(browserID string) *recording {
	r := t.Engine.Recording(browserID)
	if r == nil {
		return nil
	}
	shown := &recording{Steps: []string{}, Sites: []string{}}
	if shown.Ended, shown.Problem = r.Ended(); shown.Problem != "" {
		shown.Problem = card.Sentence("the recording ended early: " + shown.Problem)
	}
	proposed, err := recipe.FromRecording(r.Traces(), "recording")
	if err != nil {
		shown.Problem = card.Sentence(card.Line(err.Error()))
		return shown
	}
	shown.Steps, shown.Sites = stepLines(proposed.Steps), proposed.Sites
	return shown
}

func stepLines(steps []recipe.Step) []string {
	var lines []string
	for _, step := range steps {
		line := step.String()
		if len(step.Steps) > 0 {
			line += ": " + strings.Join(stepLines(step.Steps), "; ")
		}
		lines = append(lines, card.Clip(card.Line(line), 300))
	}
	return lines
}

func (t *Toolbar) stopRecording(ctx context.Context, browserID string) *recording {
	if r := t.Engine.Recording(browserID); r != nil {
		r.Stop(ctx)
	}
	return t.recording(browserID)
}

// saveRecording accepts the recipe's sites, which the popup has shown. It returns the recipe's name.
func (t *Toolbar) saveRecording(ctx context.Context, browserID, name string) (string, error) {
	r := t.Engine.Recording(browserID)
	if r == nil {
		return "", errors.New("there is no recording to save")
	}
	r.Stop(ctx)
	name = strings.ToLower(strings.Join(strings.Fields(name), "-"))
	proposed, err := recipe.FromRecording(r.Traces(), name)
	if err != nil {
		return "", err
	}
	file, err := proposed.Marshal()
	if err == nil {
		_, err = t.Chores.Put(ctx, name, file, proposed.Sites, false)
	}
	if err == nil {
		t.Engine.DiscardRecording(ctx, browserID)
	}
	return name, err
}
