package policy

import (
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/graphql"
)

// graphQLCall is what a request's GraphQL documents do.
type graphQLCall struct {
	// names has "query Name" or "mutation Name field field" for each operation.
	names   []string
	mutates bool
	// onlyQueries is true when the request holds queries and nothing else.
	onlyQueries bool
}

// splitGraphQLName cuts "[1].variables.id" into its place in a batch and "variables".
func splitGraphQLName(name string) (batch, key string) {
	if strings.HasPrefix(name, "[") {
		batch, name, _ = strings.Cut(name, ".")
	}
	name = strings.TrimPrefix(name, "payload.") // the envelope on a socket
	if end := strings.IndexAny(name, ".["); end >= 0 {
		return batch, name[:end]
	}
	return batch, name
}

func isGraphQLField(name string) bool {
	_, key := splitGraphQLName(name)
	return key == "query" || key == "variables" || key == "operationName" || key == "extensions"
}

func findGraphQL(fields []Field) (call graphQLCall) {
	var queried []string
	understood := true
	for _, f := range fields {
		batch, key := splitGraphQLName(f.Name)
		if key != "query" {
			continue
		}
		operations := graphql.Scan(f.Value)
		understood = understood && len(operations) > 0
		queried = append(queried, batch)
		for _, op := range operations {
			name := []string{op.Type, op.Name}
			if op.Type == "mutation" || op.Name == "" {
				name = append(name, op.Fields...)
			}
			call.mutates = call.mutates || op.Type == "mutation"
			call.names = append(call.names, squeeze(strings.Join(name, " ")))
		}
	}
	call.onlyQueries = len(call.names) > 0 && understood && !call.mutates && !slices.ContainsFunc(fields, func(f Field) bool {
		batch, key := splitGraphQLName(f.Name)
		// A batch's entry without a document is a stored operation, which may be a mutation.
		return !slices.Contains(queried, batch) && batch != "" ||
			!isGraphQLField(f.Name) && !f.Incidental() && !oneOf(key, "id", "type", "op", "opname", "operation")
	})
	return call
}
