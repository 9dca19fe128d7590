package expr

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/table"
)

// setting is what a function makes of an argument such as a pattern. A constant is compiled once,
// and any other text when it changes.
type setting[T any] struct {
	compile func(text string) (T, error)
	fixed   bool
	value   T
	known   map[string]T
}

// maxKnownSettings bounds the memory for settings that differ from row to row.
const maxKnownSettings = 64

func newSetting[T any](arg *term, compile func(text string) (T, error)) *setting[T] {
	s := &setting[T]{compile: compile, fixed: arg.constant != nil && !arg.isNull(), known: map[string]T{}}
	if s.fixed {
		var err error
		if s.value, err = compile(string(arg.constant.At(0))); err != nil {
			refuse(arg.node, "%v", err)
		}
	}
	return s
}

func (s *setting[T]) at(v *table.Vector, i int) (T, error) {
	if s.fixed {
		return s.value, nil
	}
	return s.find(v.At(i))
}

func (s *setting[T]) find(text []byte) (value T, err error) {
	value, found := s.known[string(text)]
	if found {
		return value, nil
	}
	if len(s.known) == maxKnownSettings {
		clear(s.known)
	}
	if value, err = s.compile(string(text)); err == nil {
		s.known[string(text)] = value
	}
	return value, err
}

// constantText gives an argument that must be the same for all rows. It is false for a null.
func (b *binder) constantText(arg *term) (string, bool) {
	if arg = b.asText(arg); arg.isNull() {
		return "", false
	}
	if arg.constant == nil {
		refuse(arg.node, "this must be a constant or a param")
	}
	return string(arg.constant.At(0)), true
}

// matching binds a condition on a text, whose test is compiled from a pattern.
func (b *binder) matching(n *node, text, pattern *term, compile func(pattern string) (func([]byte) bool, error)) *term {
	text, pattern = b.asText(text), b.asText(pattern)
	tests := newSetting(pattern, compile)
	if tests.fixed {
		return b.condition(n, eachText(tests.value), text)
	}
	return b.condition(n, byOrder(equal, func(texts, patterns *table.Vector, i int) (int, error) {
		test, err := tests.at(patterns, i)
		return count(err != nil || !test(texts.At(i))), err
	}), text, pattern)
}

func (b *binder) like(n *node, args []*term) *term {
	var escape string
	if len(args) > 2 {
		var ok bool
		if escape, ok = b.constantText(args[2]); !ok {
			return nullTerm(n, booleanType)
		} else if utf8.RuneCountInString(escape) > 1 {
			refuse(args[2].node, "the escape must be one character")
		}
	}
	text, fold := args[0], n.text == "ilike"
	if fold {
		text = mapText(appendLower)(b, n, args)
	}
	return b.matching(n, text, args[1], func(pattern string) (func([]byte) bool, error) {
		pieces, err := parseLike(pattern, escape, fold)
		return pieces.test(), err
	})
}

// likePiece is what lies between two % of a pattern: texts, with one character of any kind between each two.
type likePiece [][]byte

type likePattern []likePiece

func parseLike(pattern, escape string, fold bool) (likePattern, error) {
	pieces := likePattern{{nil}}
	for pattern != "" {
		escaped := escape != "" && strings.HasPrefix(pattern, escape)
		if escaped {
			if pattern = pattern[len(escape):]; pattern == "" {
				return pieces, errors.New("the pattern ends with its escape character")
			}
		}
		r, size := utf8.DecodeRuneInString(pattern)
		piece := &pieces[len(pieces)-1]
		switch text := &(*piece)[len(*piece)-1]; {
		case r == '%' && !escaped:
			pieces = append(pieces, likePiece{nil})
		case r == '_' && !escaped:
			*piece = append(*piece, nil)
		case fold:
			*text = appendLower(*text, []byte(pattern[:size]))
		default:
			*text = append(*text, pattern[:size]...)
		}
		pattern = pattern[size:]
	}
	return pieces, nil
}

// test gives the quickest function that matches the pattern.
func (p likePattern) test() func([]byte) bool {
	first, last := p[0], p[len(p)-1]
	open := func(piece likePiece) bool { return len(piece) == 1 && len(piece[0]) == 0 }
	switch {
	case len(p) == 1:
		return func(text []byte) bool { return first.starts(text) == len(text) }
	case len(p) == 2 && len(first) == 1 && open(last):
		return func(text []byte) bool { return bytes.HasPrefix(text, first[0]) }
	case len(p) == 2 && open(first) && len(last) == 1:
		return func(text []byte) bool { return bytes.HasSuffix(text, last[0]) }
	}
	middle := p[1 : len(p)-1]
	return func(text []byte) bool {
		end := first.starts(text)
		for _, piece := range middle {
			if end < 0 {
				return false
			}
			text = text[end:]
			end = piece.find(text)
		}
		return end >= 0 && last.ends(text[end:])
	}
}

// starts gives the length of the start of a text that matches the piece, or -1.
func (p likePiece) starts(text []byte) (end int) {
	for i, part := range p {
		if i > 0 {
			_, size := utf8.DecodeRune(text[end:])
			if end += size; size == 0 {
				return -1
			}
		}
		if !bytes.HasPrefix(text[end:], part) {
			return -1
		}
		end += len(part)
	}
	return end
}

// find gives the end of the first match, or -1.
func (p likePiece) find(text []byte) int {
	for start := 0; ; {
		at := bytes.Index(text[start:], p[0])
		if at < 0 {
			return -1
		}
		if start += at; len(p) == 1 {
			return start + len(p[0])
		}
		if length := p.starts(text[start:]); length >= 0 {
			return start + length
		}
		_, size := utf8.DecodeRune(text[start:])
		if start += size; size == 0 {
			return -1
		}
	}
}

func (p likePiece) ends(text []byte) bool {
	for i := len(p) - 1; ; i-- {
		rest, found := bytes.CutSuffix(text, p[i])
		if !found || i == 0 {
			return found
		}
		_, size := utf8.DecodeLastRune(rest)
		if text = rest[:len(rest)-size]; size == 0 {
			return false
		}
	}
}
