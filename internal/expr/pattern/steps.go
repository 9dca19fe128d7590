package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

// maxSteps bounds the tables, and the quadratic work of making them.
const maxSteps = 500

// byteSet has an entry for each byte, and one for the end of the text.
type byteSet [endOfText + 1]bool

const endOfText = 256

// step is an instruction with tables. All that take a character are InstRune.
type step struct {
	op       syntax.InstOp
	out, arg int32
	inst     *syntax.Inst
	// first holds all that can come next if the match is to succeed from here. It has either all the bytes beyond ASCII, or none.
	first byteSet
	// ascii holds what an InstRune takes. For an InstAlt that repeats one, it holds what only the repeat can take.
	ascii byteSet
}

func prepare(program *syntax.Prog) []step {
	steps := make([]step, len(program.Inst))
	for i := range steps {
		inst, s := &program.Inst[i], &steps[i]
		s.op, s.out, s.arg, s.inst = inst.Op, int32(inst.Out), int32(inst.Arg), inst
		switch inst.Op {
		case syntax.InstAltMatch:
			s.op = syntax.InstAlt
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			s.op = syntax.InstRune
			// The ranges are sorted. A letter that ignores case may have a form beyond ASCII, as k has in the Kelvin sign.
			beyond := len(inst.Rune) > 0 && inst.Rune[len(inst.Rune)-1] >= utf8.RuneSelf || syntax.Flags(inst.Arg)&syntax.FoldCase != 0
			for c := range rune(endOfText) {
				s.ascii[c] = c < utf8.RuneSelf && inst.MatchRune(c)
				s.first[c] = s.ascii[c] || c >= utf8.RuneSelf && beyond
			}
		}
	}
	for i := range steps {
		addFirst(&steps[i].first, steps, int32(i), make([]bool, len(steps)))
	}
	for i := range steps {
		if body, exit, repeats := repeatAt(steps, int32(i)); repeats {
			for c, takes := range steps[body].ascii {
				steps[i].ascii[c] = takes && !steps[exit].first[c]
			}
		}
	}
	return steps
}

func addFirst(first *byteSet, steps []step, at int32, visited []bool) {
	if visited[at] {
		return
	}
	visited[at] = true
	switch s := &steps[at]; {
	case s.op == syntax.InstRune || s.op == syntax.InstMatch:
		for c := range first {
			first[c] = first[c] || s.first[c] || s.op == syntax.InstMatch
		}
	case s.op == syntax.InstEmptyWidth && syntax.EmptyOp(s.arg)&syntax.EmptyEndText != 0:
		first[endOfText] = true
	case s.op == syntax.InstAlt:
		addFirst(first, steps, s.arg, visited)
		addFirst(first, steps, s.out, visited)
	case s.op != syntax.InstFail:
		addFirst(first, steps, s.out, visited)
	}
}

// repeatAt reports whether a step chooses between one more character of a class and going on.
func repeatAt(steps []step, at int32) (body, exit int32, repeats bool) {
	if s := &steps[at]; s.op == syntax.InstAlt {
		for _, ways := range [][2]int32{{s.out, s.arg}, {s.arg, s.out}} {
			if steps[ways[0]].op == syntax.InstRune && steps[ways[0]].out == at {
				return ways[0], ways[1], true
			}
		}
	}
	return 0, 0, false
}

// leadingRepeat gives the class of an x* or x+ with which the pattern begins, or nil.
func leadingRepeat(steps []step, at int32) *byteSet {
	for steps[at].op == syntax.InstCapture || steps[at].op == syntax.InstNop {
		at = steps[at].out
	}
	if body, _, repeats := repeatAt(steps, at); repeats {
		return &steps[body].ascii
	}
	if body, _, repeats := repeatAt(steps, steps[at].out); repeats && body == at {
		return &steps[body].ascii
	}
	return nil
}
