// Package graphql reads just enough of a GraphQL document to say whether it
// writes, and what it calls.
package graphql

import "strings"

// Operation is one query, mutation or subscription.
type Operation struct {
	Type, Name string
	// Fields are its top-level fields, by their real names and not their aliases.
	Fields []string
}

// Scan returns a document's operations, or nil if it is not GraphQL.
func Scan(document string) []Operation {
	var (
		operations    []Operation
		current       Operation
		braces, round int
		previous      string
	)
	for rest := document; ; {
		var token string
		var ok bool
		if token, rest, ok = next(rest); !ok {
			return nil
		}
		if token == "" {
			break
		}
		switch {
		case token == "(":
			round++
		case token == ")":
			if round--; round < 0 {
				return nil
			}
		case round > 0: // arguments and variables, whose braces are values
		case token == "{":
			if braces++; current.Type == "" {
				current.Type = "query"
			}
		case token == "}":
			if braces--; braces < 0 {
				return nil
			}
			if braces == 0 {
				if current.Type != "fragment" {
					operations = append(operations, current)
				}
				current = Operation{}
			}
		case current.Type == "":
			if token != "query" && token != "mutation" && token != "subscription" && token != "fragment" {
				return nil
			}
			current.Type = token
		case braces == 0 && previous == current.Type && isNameByte(token[0]):
			current.Name = token
		case braces == 1 && token == ":" && len(current.Fields) > 0:
			current.Fields = current.Fields[:len(current.Fields)-1] // that was an alias
		case braces == 1 && token == `"`:
			return nil // JSON, not a selection
		case braces == 1 && isNameByte(token[0]) && previous != "@":
			current.Fields = append(current.Fields, token)
		}
		previous = token
	}
	if braces != 0 || round != 0 || current.Type != "" {
		return nil
	}
	return operations
}

// next returns a name, one punctuator, `"` for any string, or "" at the end.
func next(s string) (token, rest string, ok bool) {
	for {
		s = strings.TrimLeft(s, " \t\r\n,\ufeff")
		if !strings.HasPrefix(s, "#") {
			break
		}
		end := strings.IndexAny(s, "\r\n")
		if end < 0 {
			return "", "", true
		}
		s = s[end:]
	}
	switch {
	case s == "":
		return "", "", true
	case strings.HasPrefix(s, `"""`):
		rest, ok = skipString(s[3:], `"""`, `\"""`)
		return `"`, rest, ok
	case s[0] == '"':
		rest, ok = skipString(s[1:], `"`, `\"`, `\\`)
		return `"`, rest, ok
	case isNameByte(s[0]):
		end := 1
		for end < len(s) && isNameByte(s[end]) {
			end++
		}
		return s[:end], s[end:], true
	}
	return s[:1], s[1:], strings.IndexByte("!$&().:=@[]{|}+-", s[0]) >= 0
}

func skipString(s, closing string, escapes ...string) (rest string, ok bool) {
scan:
	for s != "" {
		for _, escape := range escapes {
			if strings.HasPrefix(s, escape) {
				s = s[len(escape):]
				continue scan
			}
		}
		if rest, ok := strings.CutPrefix(s, closing); ok {
			return rest, true
		}
		s = s[1:]
	}
	return "", false
}

func isNameByte(b byte) bool {
	return b == '_' || b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
}
