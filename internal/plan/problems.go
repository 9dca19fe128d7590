package plan

import (
	"fmt"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/spelling"
)

// maxProblemsShown keeps the error short enough for a status message.
const maxProblemsShown = 10

// Problem is one thing wrong with a manifest.
type Problem struct {
	// Path is the field's path, such as spec.steps[2].from[0].
	Path string
	// Step names the step that the field belongs to, if any.
	Step    string
	Message string
}

func (p Problem) String() string {
	switch {
	case p.Path == "":
		return p.Message
	case p.Step == "":
		return p.Path + ": " + p.Message
	default:
		return fmt.Sprintf("%s (step %.63q): %s", p.Path, p.Step, p.Message)
	}
}

// Problems is the error for an invalid manifest.
type Problems []Problem

func (p Problems) Error() string {
	return strings.Join(p.Lines(Problem.String), "\n")
}

// Lines describes the first problems and counts the rest.
func (p Problems) Lines(describe func(Problem) string) []string {
	var lines []string
	for _, problem := range p[:min(len(p), maxProblemsShown)] {
		lines = append(lines, describe(problem))
	}
	if rest := len(p) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return lines
}

func (p Problems) orNil() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// place is a field being checked. What is wrong with it goes to a list shared by all places.
type place struct {
	path, step string
	problems   *Problems
}

func specPlace() place { return place{path: "spec", problems: new(Problems)} }

func (p place) field(name string) place {
	p.path += "." + name
	return p
}

func (p place) index(i int) place {
	p.path = fmt.Sprintf("%s[%d]", p.path, i)
	return p
}

func (p place) refuse(format string, args ...any) {
	*p.problems = append(*p.problems, Problem{Path: p.path, Step: p.step, Message: fmt.Sprintf(format, args...)})
}

// refuseName also suggests a known name, as long as the problem will be shown.
func (p place) refuseName(format, typed string, known []string) {
	hint := ""
	if len(*p.problems) < maxProblemsShown {
		hint = spelling.Hint(typed, known)
	}
	p.refuse(format+"%s", typed, hint)
}

func (p place) failed() bool { return len(*p.problems) > 0 }

func (p place) atMost(count, limit int, what string) {
	if count > limit {
		p.refuse("has %d %s; the limit is %d", count, what, limit)
	}
}

func (p place) within(value, least, most int64) {
	switch {
	case value < least:
		p.refuse("is %d; it must be at least %d", value, least)
	case value > most:
		p.refuse("is %d; the limit is %d", value, most)
	}
}

func (p place) text(value string, limit int) {
	if value == "" {
		p.refuse("is required")
	}
	p.atMost(len(value), limit, "bytes")
	p.noNUL(value)
}

func (p place) noNUL(value string) {
	if strings.ContainsRune(value, 0) {
		p.refuse("may not hold a NUL byte")
	}
}

// optional gives a number, checked, or its default when it is unset.
func optional[N int32 | int64](at place, value *N, fallback, least, most int64) int64 {
	if value == nil {
		return fallback
	}
	at.within(int64(*value), least, most)
	return int64(*value)
}

// oneOf gives one of an enum's values, or its default when it is unset.
func oneOf[E ~string](at place, value string, fallback E, allowed ...E) E {
	if value == "" {
		return fallback
	}
	if !slices.Contains(allowed, E(value)) {
		at.refuse("%.63q is not one of %s%s", value, list(allowed), spelling.Hint(E(value), allowed))
	}
	return E(value)
}

func list[S ~string](words []S) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}

// names finds repeats among the names of a list.
type names map[string]bool

func (n names) once(at place, name string) {
	if n[name] {
		at.refuse("%.63q is there twice", name)
	}
	n[name] = true
}
