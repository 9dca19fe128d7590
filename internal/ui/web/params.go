package web

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// MaxNumber is the bound for a numeric parameter that has no bound of its own.
const MaxNumber = math.MaxInt32

// Params reads a request's query string. It keeps the first invalid parameter's error in Err, so a caller
// can read all parameters and check once.
type Params struct {
	Request *Request
	Err     error
}

// Reject records that a parameter is not what it must be, unless there is an error already.
func (p *Params) Reject(name, want string) {
	if p.Err == nil {
		p.Err = Refuse(http.StatusBadRequest, "%s must be %s, not %q.", name, want, p.Text(name))
	}
}

// Text returns a parameter's value, or "" if it is not set.
func (p *Params) Text(name string) string { return p.Request.URL.Query().Get(name) }

// Number reads a whole number from 0 to most, or returns unset.
func (p *Params) Number(name string, unset, most int) int {
	if p.Text(name) == "" {
		return unset
	}
	n, err := strconv.Atoi(p.Text(name))
	if err != nil || n < 0 || n > most {
		p.Reject(name, fmt.Sprintf("a whole number from 0 to %d", most))
		return unset
	}
	return n
}

// Flag reads a boolean, or returns unset.
func (p *Params) Flag(name string, unset bool) bool {
	if p.Text(name) == "" {
		return unset
	}
	set, err := strconv.ParseBool(p.Text(name))
	if err != nil {
		p.Reject(name, "true or false")
	}
	return set
}

// OneOf reads a parameter that may be repeated and whose case does not matter. It returns a function that
// reports whether a value was chosen. If the parameter is not set, every value counts as chosen.
func (p *Params) OneOf(name string, choices ...string) func(string) bool {
	var chosen []string
	for _, value := range p.Request.URL.Query()[name] {
		if value = strings.ToUpper(value); slices.Contains(choices, value) {
			chosen = append(chosen, value)
		} else if value != "" {
			p.Reject(name, "one of "+strings.Join(choices, ", "))
		}
	}
	return func(value string) bool { return len(chosen) == 0 || slices.Contains(chosen, value) }
}
