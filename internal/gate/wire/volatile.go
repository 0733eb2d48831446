package wire

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What differs between two sendings of the same thing: call ids, timestamps, tokens and cache busters.

// IsAntiForgery is true of the name of a token that proves where a request came from.
func IsAntiForgery(name string) bool {
	return name == "_token" || antiForgery.In(Leaf(name)) != ""
}

// isTokenAsName is true where a form sends its token as a field's name.
func isTokenAsName(name string) bool {
	const shortestHash = 32
	return len(name) >= shortestHash && strings.Trim(name, "0123456789abcdef") == ""
}

// Incidental is true of a field that differs between two sendings of the same thing.
func (f Field) Incidental() bool {
	return f.IsToken() || cacheBusters[strings.ToLower(f.Name)]
}

// IsToken is true of an anti-forgery token.
func (f Field) IsToken() bool {
	return IsAntiForgery(f.Name) || f.Value == "1" && isTokenAsName(f.Name)
}

var (
	// bareBuster is a query such as ?1798512279979, whose name is the value.
	bareBuster = regexp.MustCompile(`^(?:\d{10,}|0\.\d{6,})$`)
	stamp      = regexp.MustCompile(`^[A-Za-z_-]{0,16}(\d{10})(?:\d{3}|\.\d+)?$`)
	// callID is where a call has its own number, alone or in a batch.
	callID = regexp.MustCompile(`^(?:\[\d+\]\.)?id$`)
)

// clockSlack is how far a timestamp may be from the time of sending. Beyond it, it is a date that means something.
const clockSlack = 2 * time.Minute

func isBuster(f Field) bool {
	return cacheBusters[strings.ToLower(f.Name)] || f.Value == "" && bareBuster.MatchString(f.Name) || f.Value == "1" && isTokenAsName(f.Name)
}

// Volatile reports whether one of the operation's fields is no part of what it does.
func (op Operation) Volatile(f Field) bool {
	switch {
	case f.File:
		return false
	case isBuster(f), IsAntiForgery(f.Name), callIDs.Whole(Leaf(f.Name)), op.isCall && callID.MatchString(f.Name):
		return true
	case op.Kind == Message && (f.Name == "[0]" || f.Name == "[1]") && op.hasTopic():
		return true
	}
	return op.isNow(f.Value)
}

// hasTopic is true of a message of the form [id, id, topic, name, payload].
func (op Operation) hasTopic() bool {
	fields := op.Fields[op.inQuery:]
	return len(fields) > 4 && fields[3].Name == "[3]" && strings.HasPrefix(fields[len(fields)-1].Name, "[4]") &&
		!slices.ContainsFunc(fields[:2], func(f Field) bool { return f.Value != "null" && !IsDigits(f.Value) }) && !IsDigits(fields[3].Value)
}

// isCall is true of JSON-RPC and its likes, where "id" numbers the call and no record.
func isCall(fields []Field) bool {
	var method, params, document bool
	for _, f := range fields {
		_, key := splitGraphQLName(f.Name)
		method, params = method || key == "method", params || key == "params" || key == "jsonrpc"
		document = document || f.Name == "payload.query"
	}
	return method && params || document
}

func (op Operation) isNow(value string) bool {
	if len(value) < 10 || len(value) > 40 {
		return false
	}
	when, err := time.Parse(time.RFC3339, value)
	if compact := "20060102150405"; IsDigits(value) && (len(value) == len(compact) || len(value) == len(compact)+3) {
		when, err = time.Parse(compact, value[:len(compact)])
	} else if match := stamp.FindStringSubmatch(value); match != nil {
		var seconds int64
		seconds, err = strconv.ParseInt(match[1], 10, 64)
		when = time.Unix(seconds, 0)
	}
	return err == nil && op.at.Sub(when).Abs() <= clockSlack
}
