package plan

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// ReservedPrefix starts the names of the variables that DAGJob itself sets.
const ReservedPrefix = "DAGJOB_"

const (
	// The schema's bounds.
	maxParams    = 1000
	maxVariables = 256
	// maxVariableBytes is the most that Linux passes to a program as one NAME=value or argument.
	maxVariableBytes = 128<<10 - 1
)

var (
	// reference matches $$, $(NAME), and a $( that is never closed.
	reference    = regexp.MustCompile(`\$\$|\$\([^)]*\)?`)
	variableName = regexp.MustCompile(`^[-._a-zA-Z][-._a-zA-Z0-9]*$`)
)

type params map[string]string

// expand replaces $(NAME) and $$ in one pass, so a value is never expanded in its turn.
// It reports whether all went well.
func (p params) expand(at place, text string) (string, bool) {
	ok := true
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		name, closed := strings.CutSuffix(match[len("$("):], ")")
		value, known := p[name]
		switch {
		case !ok:
		case !closed:
			at.refuse("%.63q lacks its closing bracket; write $$ for a dollar sign", match)
		case !known:
			at.refuseName("there is no param %.63q", name, slices.Sorted(maps.Keys(p)))
		}
		ok = ok && closed && known
		return value
	}), ok
}

// integer gives a number that may come from a param, or 0 when it is unset.
func (p params) integer(at place, value *v1alpha1.IntOrString, least, most int64) int64 {
	if value == nil {
		return 0
	}
	text, ok := p.expand(at, value.String())
	if !ok {
		return 0
	}
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		at.refuse("%.63q is not a 64-bit integer", text)
		return 0
	}
	at.within(number, least, most)
	return number
}

// variables gives the params as NAME=value pairs, by name.
func (p params) variables(at place) []string {
	at.atMost(len(p), maxParams, "params")
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		pairs = append(pairs, variable(at.field(name), name, p[name]))
	}
	return pairs
}

func variable(at place, name, value string) string {
	switch {
	case !variableName.MatchString(name):
		at.refuse("%.63q cannot name a variable: use letters, digits and _, and start with no digit", name)
	case strings.HasPrefix(name, ReservedPrefix):
		at.refuse("names that start with %s are reserved", ReservedPrefix)
	}
	pair := name + "=" + value
	at.atMost(len(pair), maxVariableBytes, "bytes")
	at.noNUL(value)
	return pair
}
