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

// Params reads a query string, keeping the first mistake in it.
type Params struct {
	Request *Request
	Err     error
}

func (p *Params) Reject(name, want string) {
	if p.Err == nil {
		p.Err = Refuse(http.StatusBadRequest, "%s must be %s, not %q.", name, want, p.Text(name))
	}
}

func (p *Params) Text(name string) string { return p.Request.URL.Query().Get(name) }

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

// OneOf returns the test of a parameter that may be repeated, in any case. Unset, it passes all.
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
