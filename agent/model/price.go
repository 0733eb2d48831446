package model

import "regexp"

// Price is in US dollars for a million tokens. A zero Cached or CacheWrite
// means that such tokens cost as much as other input.
type Price struct {
	Input      float64 `json:"input" toml:"input"`
	Cached     float64 `json:"cached,omitempty" toml:"cached"`
	CacheWrite float64 `json:"cache_write,omitempty" toml:"cache_write"`
	Output     float64 `json:"output" toml:"output"`
}

// Cost returns what a request cost in US dollars, if that can be known.
func (i Info) Cost(u Usage) (usd float64, known bool) {
	if u.CostUSD != nil {
		return *u.CostUSD, true
	}
	p := i.Price
	if p == nil {
		return 0, false
	}
	orInput := func(rate float64) float64 {
		if rate == 0 {
			return p.Input
		}
		return rate
	}
	return (float64(u.Input-u.Cached-u.CacheWrite)*p.Input + float64(u.Cached)*orInput(p.Cached) +
		float64(u.CacheWrite)*orInput(p.CacheWrite) + float64(u.Output)*p.Output) / 1e6, true
}

// Priced reports whether a limit on cost can be enforced.
func (i Info) Priced() bool { return i.Price != nil || i.ReportsCost }

// listPrices holds exact names only: a new version of a model often has a new
// price, and a guess would make a cost limit a false promise.
var listPrices = map[string]Price{
	"anthropic/claude-fable-5-1":  {10, 0.25, 12.5, 50},
	"anthropic/claude-fable-5":    {10, 1, 12.5, 50},
	"anthropic/claude-opus-5-5":   {4, 0.2, 5, 20},
	"anthropic/claude-opus-5":     {5, 0.5, 6.25, 25},
	"anthropic/claude-opus-4-8":   {5, 0.5, 6.25, 25},
	"anthropic/claude-opus-4-7":   {5, 0.5, 6.25, 25},
	"anthropic/claude-opus-4-6":   {5, 0.5, 6.25, 25},
	"anthropic/claude-opus-4-5":   {5, 0.5, 6.25, 25},
	"anthropic/claude-sonnet-5-5": {2, 0.2, 2.5, 10},
	"anthropic/claude-sonnet-5":   {2, 0.2, 2.5, 10},
	"anthropic/claude-sonnet-4-6": {3, 0.3, 3.75, 15},
	"anthropic/claude-sonnet-4-5": {3, 0.3, 3.75, 15},
	"anthropic/claude-haiku-4-5":  {1, 0.1, 1.25, 5},
	"openai/gpt-5.4":              {2.5, 0.25, 0, 15},
	"openai/gpt-5.4-mini":         {0.75, 0.075, 0, 4.5},
	"openai/gpt-5.2":              {1.75, 0.175, 0, 14},
	"openai/gpt-5.1":              {1.25, 0.125, 0, 10},
	"openai/gpt-5":                {1.25, 0.125, 0, 10},
	"openai/gpt-5-mini":           {0.25, 0.025, 0, 2},
	"openai/gpt-4.1":              {2, 0.5, 0, 8},
	"openai/gpt-4o-mini":          {0.15, 0.075, 0, 0.6},
}

var dateSuffix = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`)

// ListPrice returns the published price of "provider/name", or nil.
func ListPrice(name string) *Price {
	if p, ok := listPrices[dateSuffix.ReplaceAllString(name, "")]; ok {
		return &p
	}
	return nil
}
