package ui

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// request is an HTTP request that is being answered.
type request struct {
	*http.Request
	w       *response
	handler *handler
	viewer  Viewer
	// listing and run are set for a route about one DAGJob.
	listing listener.Listing
	run     *listener.Run
}

// problem is an error that is the caller's to mend.
type problem struct {
	status int
	text   string
}

func (p *problem) Error() string { return p.text }

func refusal(status int, format string, args ...any) error {
	return &problem{status: status, text: fmt.Sprintf(format, args...)}
}

func (r *request) refuse(p *problem) {
	if p.status == http.StatusUnauthorized {
		r.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		r.problemPage(p)
		return
	}
	http.Error(r.w, p.text, p.status)
}

func writeJSON[T any](w http.ResponseWriter, value T) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

// pathID is -1, which nothing has, for text that is not a number.
func (r *request) pathID(name string) int {
	id, err := strconv.Atoi(r.PathValue(name))
	if err != nil {
		return -1
	}
	return id
}

func (r *request) missing(name string) error {
	return refusal(http.StatusNotFound, "This DAGJob has no %s %s.", name, r.PathValue(name))
}

func (r *request) job(s *runstate.State) (*runstate.Job, error) {
	if job := s.Job(r.pathID("job")); job != nil {
		return job, nil
	}
	return nil, r.missing("job")
}

func (r *request) stage(s *runstate.State) (*runstate.Stage, error) {
	if stage := s.Stage(r.pathID("stage")); stage != nil {
		return stage, nil
	}
	return nil, r.missing("stage")
}

// attemptsOf gives a stage that has not run one empty attempt, as Spark does.
func attemptsOf(stage *runstate.Stage) []runstate.Attempt {
	if len(stage.Attempts) == 0 {
		return []runstate.Attempt{*stage.Latest()}
	}
	return stage.Attempts
}

func findAttempt(stage *runstate.Stage, number int) (*runstate.Attempt, error) {
	attempts := attemptsOf(stage)
	if i := slices.IndexFunc(attempts, func(a runstate.Attempt) bool { return a.Number == number }); i >= 0 {
		return &attempts[i], nil
	}
	return nil, refusal(http.StatusNotFound, "Stage %d has no such attempt.", stage.ID)
}

func (r *request) attempt(s *runstate.State) (*runstate.Stage, *runstate.Attempt, error) {
	stage, err := r.stage(s)
	if err != nil {
		return nil, nil, err
	}
	attempt, err := findAttempt(stage, r.pathID("attempt"))
	return stage, attempt, err
}

// params reads a query string, keeping the first mistake in it.
type params struct {
	r   *request
	err error
}

func (p *params) reject(name, want string) {
	if p.err == nil {
		p.err = refusal(http.StatusBadRequest, "%s must be %s, not %q.", name, want, p.text(name))
	}
}

func (p *params) text(name string) string { return p.r.URL.Query().Get(name) }

func (p *params) number(name string, unset, most int) int {
	if p.text(name) == "" {
		return unset
	}
	n, err := strconv.Atoi(p.text(name))
	if err != nil || n < 0 || n > most {
		p.reject(name, fmt.Sprintf("a whole number from 0 to %d", most))
		return unset
	}
	return n
}

func (p *params) flag(name string, unset bool) bool {
	if p.text(name) == "" {
		return unset
	}
	set, err := strconv.ParseBool(p.text(name))
	if err != nil {
		p.reject(name, "true or false")
	}
	return set
}

// oneOf returns the test of a parameter that may be repeated, in any case. Unset, it passes all.
func (p *params) oneOf(name string, choices ...string) func(string) bool {
	var chosen []string
	for _, value := range p.r.URL.Query()[name] {
		if value = strings.ToUpper(value); slices.Contains(choices, value) {
			chosen = append(chosen, value)
		} else if value != "" {
			p.reject(name, "one of "+strings.Join(choices, ", "))
		}
	}
	return func(value string) bool { return len(chosen) == 0 || slices.Contains(chosen, value) }
}
