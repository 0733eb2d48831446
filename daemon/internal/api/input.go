package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"github.com/chaperone/chaperone/daemon/client"
)

// The API's limits. Rates and streams are counted for each token.
const (
	maxBodyBytes      = 1 << 20
	maxKeyBytes       = 200
	defaultPage       = 50
	maxPage           = 500
	requestsPerSecond = 500
	requestBurst      = 1000
	maxStreams        = 64
	// maxRowsBodyBytes has room for the largest rows file, in base64.
	maxRowsBodyBytes = 8 << 20
)

type limits struct {
	mu      sync.Mutex
	callers map[string]*allowance
}

type allowance struct {
	requests *rate.Limiter
	streams  chan struct{}
}

func (l *limits) of(name string) *allowance {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.callers == nil {
		l.callers = map[string]*allowance{}
	}
	if l.callers[name] == nil {
		l.callers[name] = &allowance{rate.NewLimiter(requestsPerSecond, requestBurst), make(chan struct{}, maxStreams)}
	}
	return l.callers[name]
}

func (l *limits) request(name string) error {
	if !l.of(name).requests.Allow() {
		return refuse(client.CodeRateLimited, "a token may send %d requests a second; slow down", requestsPerSecond)
	}
	return nil
}

func (l *limits) stream(name string) (release func(), err error) {
	streams := l.of(name).streams
	select {
	case streams <- struct{}{}:
		return func() { <-streams }, nil
	default:
		return nil, refuse(client.CodeRateLimited, "a token may hold %d streams and sessions; close one", maxStreams)
	}
}

// decode reads a JSON body. It refuses unknown fields: a misspelt "read_only" must not pass as false.
func decode[T any](r request) (body T, err error) {
	data, err := io.ReadAll(r.Body)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return body, refuse(client.CodeTooLarge, "a request's body may have %d bytes", over.Limit)
	}
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return body, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return body, invalid(field, "%s cannot be a JSON %s", field, wrong.Value)
	}
	if err != nil {
		return body, refuse(client.CodeInvalid, "the body is not the JSON object that this route takes: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return body, refuse(client.CodeInvalid, "the body goes on after its JSON object")
	}
	return body, nil
}

func invalid(field, format string, args ...any) error {
	return &client.Error{Code: client.CodeInvalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// number reads a query parameter that may be missing.
func (r request) number(name string, fallback int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, invalid(name, "%s must be a whole number, 0 or more", name)
	}
	return n, nil
}

func (r request) limit() (int, error) {
	n, err := r.number("limit", defaultPage)
	if err != nil || n < 1 || n > maxPage {
		return 0, invalid("limit", "limit must be between 1 and %d", maxPage)
	}
	return int(n), nil
}

// states reads the comma-separated parameter "state".
func states[S ~string](r request, known ...S) ([]S, error) {
	var chosen []S
	for name := range strings.SplitSeq(r.URL.Query().Get("state"), ",") {
		switch {
		case name == "all":
			return known, nil
		case slices.Contains(known, S(name)):
			chosen = append(chosen, S(name))
		case name != "":
			return nil, invalid("state", "there is no state %q; choose among %v", name, known)
		}
	}
	return chosen, nil
}

// list keeps an empty list from being encoded as null.
func list[T any](items []T, err error) ([]T, error) {
	if items == nil {
		items = []T{}
	}
	return items, err
}
