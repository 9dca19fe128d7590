package expr

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr/pattern"
	"dagjob.dev/dagjob/internal/table"
)

// regexpOptions holds DuckDB's option letters.
type regexpOptions struct{ fold, dotAll, literal, global bool }

// optionsOf reads the options that follow a call's other arguments. It is false if they are null.
func (b *binder) optionsOf(args []*term, others int, allowed string) (o regexpOptions, ok bool) {
	if len(args) <= others {
		return o, true
	}
	letters, ok := b.constantText(args[others])
	for _, letter := range letters {
		if !strings.ContainsRune(allowed, letter) {
			refuse(args[others].node, "%q is not one of the options %s", letter, allowed)
		}
		switch letter {
		case 'c', 'i':
			o.fold = letter == 'i'
		case 'l':
			o.literal = true
		case 'g':
			o.global = true
		default:
			o.dotAll = letter == 's'
		}
	}
	return o, ok
}

const matchOptions = "cilmnps"

func (o regexpOptions) compile(text string) (*pattern.Pattern, error) {
	if o.literal {
		text = regexp.QuoteMeta(text)
	}
	if o.fold {
		text = "(?i)" + text
	}
	if o.dotAll {
		text = "(?s)" + text
	}
	compiled, err := pattern.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%.200s", err.Error())
	}
	return compiled, nil
}

func (b *binder) regexpMatches(n *node, args []*term) *term {
	options, ok := b.optionsOf(args, 2, matchOptions)
	if !ok {
		return nullTerm(n, booleanType)
	}
	return b.matching(n, args[0], args[1], func(text string) (func([]byte) bool, error) {
		compiled, err := options.compile(text)
		return compiled.Match, err
	})
}

// regexpExtract gives empty text where there is no match, or no such group.
func (b *binder) regexpExtract(n *node, args []*term) *term {
	options, ok := b.optionsOf(args, 3, matchOptions)
	if !ok {
		return nullTerm(n, stringType)
	}
	written, group := b.asText(args[1]), intTerm(n, table.Int64, 0)
	if len(args) > 2 {
		group = b.asInteger(args[2])
	}
	patterns := newSetting(written, options.compile)
	return b.partOf(n, func(text []byte, in []*table.Vector, i int) (start, end int, err error) {
		compiled, err := patterns.at(in[1], i)
		group := in[2].Ints[i]
		if err != nil {
			return 0, 0, err
		} else if group < 0 {
			return 0, 0, fmt.Errorf("there is no group %d", group)
		}
		match := compiled.Find(text, 1)
		if group >= int64(len(match)/2) || match[2*group] < 0 {
			return 0, 0, nil
		}
		return match[2*group], match[2*group+1], nil
	}, b.asText(args[0]), written, group)
}

func (b *binder) regexpReplace(n *node, args []*term) *term {
	options, ok := b.optionsOf(args, 3, matchOptions+"g")
	if !ok {
		return nullTerm(n, stringType)
	}
	texts, most := b.asTexts(args[:3]), 1
	if options.global {
		most = -1
	}
	patterns, replacements := newSetting(texts[1], options.compile), newSetting(texts[2], parseReplacement)
	if patterns.fixed && replacements.fixed {
		if err := replacements.value.fits(patterns.value.Groups()); err != nil {
			refuse(texts[2].node, "%v", err)
		}
	}
	return b.apply(n, stringType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		compiled, err := patterns.at(in[1], i)
		if err != nil {
			return err
		}
		replacement, err := replacements.at(in[2], i)
		if err != nil {
			return err
		}
		if err := replacement.fits(compiled.Groups()); err != nil {
			return err
		}
		text, grown, done := in[0].At(i), out.Bytes, 0
		for match := compiled.Find(text, most); len(match) > 0; match = match[2*(compiled.Groups()+1):] {
			grown, done = replacement.append(append(grown, text[done:match[0]]...), text, match), match[1]
			if len(grown)-len(out.Bytes) > dag.MaxRecordBytes {
				return errTooLong
			}
		}
		out.EndBytes(append(grown, text[done:]...))
		return nil
	}), texts...)
}

// replacement is texts, with the number of a group between each two.
type replacement struct {
	texts    [][]byte
	groups   []int
	greatest int
}

func parseReplacement(written string) (*replacement, error) {
	r := &replacement{texts: [][]byte{nil}}
	for rest := []byte(written); ; rest = rest[1:] {
		last := &r.texts[len(r.texts)-1]
		before, after, escaped := bytes.Cut(rest, []byte{'\\'})
		switch *last, rest = append(*last, before...), after; {
		case !escaped:
			return r, nil
		case len(rest) > 0 && rest[0] == '\\':
			*last = append(*last, '\\')
		case len(rest) > 0 && isDigit(rune(rest[0])):
			group := int(rest[0] - '0')
			r.texts, r.groups, r.greatest = append(r.texts, nil), append(r.groups, group), max(r.greatest, group)
		default:
			return nil, fmt.Errorf(`in a replacement, \1 is a group and \\ a backslash; %.63q has another backslash`, written)
		}
	}
}

func (r *replacement) fits(groups int) error {
	if r.greatest > groups {
		return fmt.Errorf("the pattern has no group %d", r.greatest)
	}
	return nil
}

func (r *replacement) append(dst, text []byte, match []int) []byte {
	dst = append(dst, r.texts[0]...)
	for i, group := range r.groups {
		if match[2*group] >= 0 {
			dst = append(dst, text[match[2*group]:match[2*group+1]]...)
		}
		dst = append(dst, r.texts[i+1]...)
	}
	return dst
}
