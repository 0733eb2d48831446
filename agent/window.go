package agent

import "github.com/chaperone/chaperone/agent/model"

// estimate guesses a request's tokens.
func estimate(req model.Request) int {
	n := model.EstimateTokens(req.System)
	for _, t := range req.Tools {
		n += model.EstimateTokens(t.Name+t.Description+string(t.Schema)) + toolFramingTokens
	}
	for _, m := range req.Messages {
		n += model.EstimateTokens(m.Text)
		for _, call := range m.Calls {
			n += model.EstimateTokens(call.Name + call.Args)
		}
	}
	return n
}

const (
	toolFramingTokens = 20
	// smallWindow is the size under which a reply must be limited to fit beside the input.
	smallWindow = 64000
)

// outputLimit is 0, which leaves it to the provider, if the window is large or unknown.
func outputLimit(m model.Model) int {
	if window := m.Info().Window; window < smallWindow {
		return window / 5
	}
	return 0
}

// inputLimit leaves a fifth of the window for the reply.
func inputLimit(m model.Model, most int) int {
	if window := m.Info().Window; window > 0 {
		return min(most, window-window/5)
	}
	return most
}
