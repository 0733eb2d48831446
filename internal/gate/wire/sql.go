package wire

import (
	"regexp"
	"slices"
	"strings"
)

// SQL is the most that the SQL in a request's fields does.
type SQL int

// From the least to the most.
const (
	NoSQL SQL = iota
	// Selects is a plain SELECT, in a field that is meant for SQL.
	Selects
	// UnclearSQL may write: it calls a function or a procedure, or was not understood.
	UnclearSQL
	WritingSQL
	DeletingSQL
)

const (
	sqlName   = `[\w$.]+(?:\s*\.\s*[\w$]+)*`
	sqlObject = `(?:table|database|schema|index|view|user|role|function|procedure|trigger|sequence|extension|event|type)\b`
)

// A statement is known by its grammar, so that "update the price" in a comment is no SQL.
var (
	sqlDeletes = regexp.MustCompile(`(?:^|[;()])\s*(?:delete\s+(?:\w+\s+){0,2}from\s+` + sqlName + `\s*(?:$|[;)]|(?:\w+\s+){0,2}(?:where|using|limit|order|join|returning)\b)` +
		`|drop\s+(?:\w+\s+)?` + sqlObject + `|truncate\s+(?:table\b|` + sqlName + `\s*(?:$|;)))`)
	sqlWrites = regexp.MustCompile(`(?:^|[;()])\s*(?:(?:insert|replace|merge|upsert)\s+(?:\w+\s+){0,2}into\s+` + sqlName + `\s*(?:\(|(?:\w+\s+){0,2}(?:values?|select|set|default|using|with)\b)` +
		`|update\s+(?:[^;]{1,200}?\s)?set\s*\(?\s*` + sqlName + `[^;=]{0,200}=|(?:alter|create|rename)\s+(?:\w+\s+){0,3}` + sqlObject + `\s+` + sqlName + `\s*(?:$|[;(]|(?:as|on|add|drop|alter|rename|set|to|modify|change|identified|with|exists|not)\b)` +
		`|(?:grant|revoke)\s+(?:all|select|insert|update|delete|usage|execute)\b[^;]{0,200}\bon\b)`)
	sqlSelects = regexp.MustCompile(`^[\s(]*(?:select|with|show|explain|describe)\b`)
	sqlStarts  = regexp.MustCompile(`(?i)^[\s(]*(?:--|/\*|#|(?:select|with|show|explain|describe|insert|replace|merge|upsert|update|delete|drop|truncate|alter|create|rename|grant|revoke|begin|start|set|use)\b)`)
	// A comment that begins with "!" is run by some servers, so only its brackets go.
	sqlQuoted = regexp.MustCompile("(?s)/\\*!\\d*|/\\*.*?\\*/|\\*/|--[^\n]*|(?m:^#[^\n]*)|'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^\\]]*\\]")
	sqlWords  = regexp.MustCompile(`[a-z_][\w$]*\s*\(?`)
)

func findSQL(fields []Field) (most SQL) {
	for _, f := range fields {
		if f.File || len(f.Value) < len("do x") {
			continue
		}
		name := Leaf(f.Name)
		saysSQL := slices.Contains(name, "sql") && (len(name) == 1 || name[len(name)-1] == "sql" || sqlFields[name[len(name)-1]])
		if !sqlStarts.MatchString(f.Value) {
			if saysSQL {
				most = max(most, UnclearSQL)
			}
			continue
		}
		found := readSQL(f.Value)
		// In any other field, a SELECT is somebody's text.
		if meant := saysSQL || sqlFields.Whole(name); meant && (found != UnclearSQL || saysSQL || looksLikeSQL(f.Value)) || found >= WritingSQL {
			most = max(most, found)
		}
	}
	return most
}

// looksLikeSQL tells a statement from a search for "set menu".
func looksLikeSQL(text string) bool { return strings.ContainsAny(text, ";(=*") }

func readSQL(text string) SQL {
	bare := sqlQuoted.ReplaceAllStringFunc(strings.ToLower(text), func(quoted string) string {
		if strings.ContainsAny(quoted[:1], "'\"`[") {
			return "x"
		}
		return " "
	})
	switch {
	case sqlDeletes.MatchString(bare):
		return DeletingSQL
	case sqlWrites.MatchString(bare):
		return WritingSQL
	// Dialects disagree on where these end a text or begin a comment, so a statement could hide there.
	case strings.ContainsAny(text, `\`), strings.ContainsAny(bare, "'\"`#"), strings.Contains(bare, "$$"):
		return UnclearSQL
	}
	for statement := range strings.SplitSeq(bare, ";") {
		if strings.TrimSpace(statement) != "" && !sqlSelects.MatchString(statement) {
			return UnclearSQL
		}
	}
	for _, word := range sqlWords.FindAllString(bare, -1) {
		word, called := strings.CutSuffix(word, "(")
		if word = strings.ReplaceAll(strings.TrimSpace(word), "_", ""); sqlWriting[word] || called && !sqlHarmless[word] {
			return UnclearSQL
		}
	}
	return Selects
}
