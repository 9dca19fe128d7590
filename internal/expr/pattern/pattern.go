// Package pattern runs Go's regular expressions several times faster than package regexp does on
// short texts, and without allocating.
//
// It backtracks through the program that regexp/syntax compiles, and looks one byte ahead to avoid
// most choices. A text that takes more than a linear number of steps goes to package regexp, so no
// pattern is slow on any input.
package pattern

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"
)

// Pattern is a compiled regular expression. It is not safe for concurrent use.
type Pattern struct {
	standard *regexp.Regexp
	// steps is nil if the program is too long to prepare.
	steps []step
	start int32
	// Each match begins with prefix, and at the start of the text if anchored is set.
	prefix   []byte
	anchored bool
	// leading is the class of a repeat that begins the pattern, or nil. If no match starts at a run
	// of that class, then none starts within it.
	leading *byteSet

	budget  int
	choices []choice
	groups  []int
	found   []int
}

// Compile reads the syntax of package regexp.
func Compile(text string) (*Pattern, error) {
	standard, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{standard: standard, groups: make([]int, 2*(standard.NumSubexp()+1))}
	if len(program.Inst) <= maxSteps {
		prefix, _ := program.Prefix()
		p.steps, p.start, p.prefix = prepare(program), int32(program.Start), []byte(prefix)
		p.anchored, p.leading = program.StartCond()&syntax.EmptyBeginText != 0, leadingRepeat(p.steps, p.start)
	}
	return p, nil
}

// Groups counts the pattern's groups.
func (p *Pattern) Groups() int { return len(p.groups)/2 - 1 }

// stepsPerByte is about what a byte costs package regexp, in steps of this one.
const stepsPerByte = 16

func (p *Pattern) setBudget(text []byte) {
	if p.budget = stepsPerByte*len(text) + 4*len(p.steps); p.steps == nil {
		p.budget = -1
	}
}

// Match reports whether the text has a match.
func (p *Pattern) Match(text []byte) bool {
	p.setBudget(text)
	return p.search(text, 0) || p.budget < 0 && p.standard.Match(text)
}

// Find gives the first few matches, or all for -1, as FindAllSubmatchIndex does but one after
// another in one slice. That is valid until the next call.
func (p *Pattern) Find(text []byte, most int) []int {
	p.setBudget(text)
	p.found = p.found[:0]
	for from, lastEnd, left := 0, -1, most; left != 0 && from <= len(text) && p.search(text, from); {
		// An empty match right after another does not count.
		start, end := p.groups[0], p.groups[1]
		if end > start || start != lastEnd {
			p.found, left = append(p.found, p.groups...), left-1
		}
		if from, lastEnd = end, end; start == end {
			from += widthAt(text, end)
		}
	}
	if p.budget < 0 {
		p.found = p.found[:0]
		for _, match := range p.standard.FindAllSubmatchIndex(text, most) {
			p.found = append(p.found, match...)
		}
	}
	return p.found
}

// widthAt is the length of a character, and 1 at the end of the text.
func widthAt(text []byte, at int) int {
	_, width := utf8.DecodeRune(text[at:])
	return max(width, 1)
}

// search sets groups to the first match from an offset on. It is also false once the budget is spent.
func (p *Pattern) search(text []byte, at int) bool {
	if p.budget < 0 {
		return false
	}
	// A failed attempt leaves the groups as they were.
	for i := range p.groups {
		p.groups[i] = -1
	}
	if p.anchored {
		return at == 0 && p.attempt(text, 0)
	}
	for first := &p.steps[p.start].first; at <= len(text) && p.budget >= 0; at += widthAt(text, at) {
		if len(p.prefix) > 0 {
			skipped := bytes.Index(text[at:], p.prefix)
			if at += skipped; skipped < 0 {
				return false
			}
		}
		for at < len(text) && !first[text[at]] {
			at++
		}
		if p.attempt(text, at) {
			return true
		}
		for p.leading != nil && at+1 < len(text) && p.leading[text[at]] && p.leading[text[at+1]] {
			at++
		}
	}
	return false
}

// choice is a way that is still to try or, if step is negative, the old offset of the group entry ^step.
type choice struct{ step, at int32 }

func byteAt(text []byte, at int) int {
	if at < len(text) {
		return int(text[at])
	}
	return endOfText
}

// attempt looks for a match that starts at an offset.
func (p *Pattern) attempt(text []byte, start int) bool {
	p.choices = p.choices[:0]
	for next, at := p.start, start; ; {
		if p.budget--; p.budget < 0 {
			return false
		}
		s, c := &p.steps[next], byteAt(text, at)
		next = s.out
		switch s.op {
		case syntax.InstRune:
			if s.ascii[c] {
				at++
				continue
			}
			if c >= utf8.RuneSelf && c != endOfText && s.first[c] {
				if r, width := utf8.DecodeRune(text[at:]); s.inst.MatchRune(r) {
					at += width
					continue
				}
			}
		case syntax.InstAlt:
			if s.ascii[c] {
				before := at
				for at++; at < len(text) && s.ascii[text[at]]; {
					at++
				}
				c, p.budget = byteAt(text, at), p.budget-(at-before)/4
			}
			if !p.steps[next].first[c] {
				next = s.arg
			} else if p.steps[s.arg].first[c] {
				if len(p.choices) > maxChoices {
					p.budget = -1
				}
				p.choices = append(p.choices, choice{s.arg, int32(at)})
			}
			continue
		case syntax.InstCapture:
			p.choices = append(p.choices, choice{^s.arg, int32(p.groups[s.arg])})
			p.groups[s.arg] = at
			continue
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(s.arg)&^contextAt(text, at) == 0 {
				continue
			}
		case syntax.InstNop:
			continue
		case syntax.InstMatch:
			p.groups[0], p.groups[1] = start, at
			return true
		}
		for next = -1; next < 0; {
			if len(p.choices) == 0 {
				return false
			}
			last := p.choices[len(p.choices)-1]
			if p.choices, next, at = p.choices[:len(p.choices)-1], last.step, int(last.at); next < 0 {
				p.groups[^next] = at
			}
		}
	}
}

// maxChoices bounds the memory for a long text.
const maxChoices = 1 << 16

// contextAt may take bytes for characters, since only ASCII makes words and lines.
func contextAt(text []byte, at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(text[at-1])
	}
	if at < len(text) {
		after = rune(text[at])
	}
	return syntax.EmptyOpContext(before, after)
}
