package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

func (b *binder) asTexts(args []*term) []*term {
	texts := make([]*term, len(args))
	for i, arg := range args {
		texts[i] = b.asText(arg)
	}
	return texts
}

// eachText makes a matcher from a test of one text.
func eachText(test func(text []byte) bool) matcher {
	return func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		n, data := 0, in[0].Bytes
		for i, span := range in[0].Spans {
			kept[n] = int32(i)
			n += count(test(data[span.Start:span.End]))
		}
		return kept[:n], nil
	}
}

// textTest binds a condition on two texts.
func textTest(test func(text, other []byte) bool) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		return b.condition(n, func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
			n := 0
			for i := range in[0].Len {
				kept[n] = int32(i)
				n += count(test(in[0].At(i), in[1].At(i)))
			}
			return kept[:n], nil
		}, b.asTexts(args)...)
	}
}

// partOf binds a function that gives a part of its first argument. It copies no bytes.
func (b *binder) partOf(n *node, find func(text []byte, in []*table.Vector, i int) (start, end int, err error), args ...*term) *term {
	return b.apply(n, stringType, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Borrow(in[0].Bytes, nil)
		out.Spans = table.Sized(out.Spans, in[0].Len)
		for i, span := range in[0].Spans {
			if i >= len(out.Nulls) || !out.Nulls[i] {
				start, end, err := find(out.Bytes[span.Start:span.End], in, i)
				if err != nil {
					return &valueError{row: i, err: err}
				}
				span = table.Span{Start: span.Start + uint32(start), End: span.Start + uint32(end)}
			}
			out.Spans[i] = span
		}
		return nil
	}, args...)
}

// mapText binds a function that appends what it makes of one text.
func mapText(write func(dst, text []byte) []byte) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		return b.mapBytes(n, write, b.asText(args[0]))
	}
}

func (b *binder) mapBytes(n *node, write func(dst, text []byte) []byte, arg *term) *term {
	return b.apply(n, stringType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		out.EndBytes(write(out.Bytes, in[0].At(i)))
		return nil
	}), arg)
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// asciiPrefix gives the length up to which a text is ASCII.
func asciiPrefix(text []byte) (n int) {
	for len(text)-n >= 8 && binary.LittleEndian.Uint64(text[n:])&highBits == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

func characters(text []byte) int {
	n := asciiPrefix(text)
	for rest := text[n:]; len(rest) > 0; n++ {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	return n
}

// offsetOf gives the length in bytes of the first n characters, or of all there are.
func offsetOf(text []byte, n int64) int {
	offset := asciiPrefix(text[:max(0, min(n, int64(len(text))))])
	for n -= int64(offset); n > 0 && offset < len(text); n-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}

// changeCase appends a text with its letters changed. from is the ASCII letter a in the case that changes.
func changeCase(dst, text []byte, from byte, change func(rune) rune) []byte {
	for len(text) > 0 {
		if len(text) >= 8 {
			if word := binary.LittleEndian.Uint64(text); word&highBits == 0 {
				// The first sum sets the high bit of the bytes from `from` on, and the second of those past the 26 letters.
				letters := (word + lowBits*uint64(0x80-from)) &^ (word + lowBits*uint64(0x80-from-26)) & highBits
				dst, text = binary.LittleEndian.AppendUint64(dst, word^letters>>2), text[8:]
				continue
			}
		}
		if c := text[0]; c < utf8.RuneSelf {
			dst, text = append(dst, c^byte(count(c-from < 26))<<5), text[1:]
		} else if r, size := utf8.DecodeRune(text); size == 1 {
			dst, text = append(dst, c), text[1:]
		} else {
			dst, text = utf8.AppendRune(dst, change(r)), text[size:]
		}
	}
	return dst
}

func appendLower(dst, text []byte) []byte { return changeCase(dst, text, 'A', unicode.ToLower) }

func appendUpper(dst, text []byte) []byte {
	return changeCase(dst, text, 'a', func(r rune) rune {
		if r == 'ß' {
			return 'ẞ'
		}
		return unicode.ToUpper(r)
	})
}

// digest binds a hash of text or of bytes.
func digest(write func(dst, text []byte) []byte) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		if args[0].typ.Kind == table.Binary {
			return b.mapBytes(n, write, args[0])
		}
		return mapText(write)(b, n, args)
	}
}

func appendMD5(dst, text []byte) []byte {
	sum := md5.Sum(text)
	return hex.AppendEncode(dst, sum[:])
}

func appendSHA256(dst, text []byte) []byte {
	sum := sha256.Sum256(text)
	return hex.AppendEncode(dst, sum[:])
}

// trimming binds trim, ltrim or rtrim. Without a second argument they take off spaces, but no tabs.
func trimming(left, right bool) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		var set []byte
		unwanted := func(r rune) bool { return bytes.ContainsRune(set, r) }
		if len(args) == 1 {
			unwanted = func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r) }
		}
		return b.partOf(n, func(text []byte, in []*table.Vector, i int) (start, end int, _ error) {
			if set = in[len(in)-1].At(i); right {
				text = bytes.TrimRightFunc(text, unwanted)
			}
			if left {
				start = len(text) - len(bytes.TrimLeftFunc(text, unwanted))
			}
			return start, len(text), nil
		}, b.asTexts(args)...)
	}
}

func (b *binder) substring(n *node, args []*term) *term {
	length := intTerm(n, table.Int64, math.MaxInt64)
	if len(args) > 2 {
		length = b.asInteger(args[2])
	}
	return b.partOf(n, func(text []byte, in []*table.Vector, i int) (start, end int, _ error) {
		const far = 1 << 40
		from, length := max(-far, min(in[1].Ints[i], far))-1, max(-far, min(in[2].Ints[i], 2*far))
		if from < -1 {
			from += int64(characters(text)) + 1
		}
		from, to := max(0, min(from, from+length)), max(from, from+length)
		if start = offsetOf(text, from); to >= int64(len(text)) {
			return start, len(text), nil
		}
		return start, start + offsetOf(text[start:], to-from), nil
	}, b.asText(args[0]), b.asInteger(args[1]), length)
}

func (b *binder) replace(n *node, args []*term) *term {
	return b.apply(n, stringType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		text, old, grown := in[0].At(i), in[1].At(i), out.Bytes
		for len(old) > 0 {
			at := bytes.Index(text, old)
			if at < 0 {
				break
			}
			grown, text = append(append(grown, text[:at]...), in[2].At(i)...), text[at+len(old):]
			if len(grown)-len(out.Bytes) > dag.MaxRecordBytes {
				return errTooLong
			}
		}
		out.EndBytes(append(grown, text...))
		return nil
	}), b.asTexts(args)...)
}

// join binds ||.
func (b *binder) join(n *node, args []*term) *term {
	if args[0].typ.Kind == table.List || args[1].typ.Kind == table.List {
		return b.joinLists(n, args)
	}
	if args[0].typ.Kind == table.Binary && args[1].typ.Kind == table.Binary {
		return b.apply(n, args[0].typ, joinBytes, args...)
	}
	return b.apply(n, stringType, joinBytes, b.spelled(args)...)
}

// concat passes over nulls, where || gives null.
func (b *binder) concat(n *node, args []*term) *term {
	if slices.ContainsFunc(args, func(t *term) bool { return t.typ.Kind == table.List }) {
		refuse(n, "concat takes no lists: join them with ||")
	}
	return b.applyToNulls(n, stringType, joinBytes, b.spelled(args)...)
}

// spelled turns values of any type into text.
func (b *binder) spelled(args []*term) []*term {
	texts := slices.Clone(args)
	for i, arg := range args {
		if !isText(arg.typ) {
			texts[i] = b.need(arg, !isInterval(arg.typ), stringType, "text")
		}
	}
	return texts
}

var joinBytes = eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
	grown := out.Bytes
	for _, v := range in {
		if v.IsNull(i) {
			continue
		}
		if grown = append(grown, v.At(i)...); len(grown)-len(out.Bytes) > dag.MaxRecordBytes {
			return errTooLong
		}
	}
	out.EndBytes(grown)
	return nil
})

func (b *binder) strpos(n *node, args []*term) *term {
	return b.apply(n, table.Int64, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		text := in[0].At(i)
		at := bytes.Index(text, in[1].At(i))
		if at > 0 {
			at = characters(text[:at])
		}
		out.AppendInt(int64(at + 1))
		return nil
	}), b.asTexts(args)...)
}

// nextPart finds the end of the part that starts a text, and the start of the next, which is -1 after the last.
// An empty separator makes each character a part.
func nextPart(text, separator []byte) (end, next int) {
	if len(separator) == 0 {
		if _, end = utf8.DecodeRune(text); end == len(text) {
			return end, -1
		}
		return end, end
	}
	if end = bytes.Index(text, separator); end < 0 {
		return len(text), -1
	}
	return end, end + len(separator)
}

func (b *binder) splitPart(n *node, args []*term) *term {
	return b.partOf(n, func(text []byte, in []*table.Vector, i int) (start, end int, _ error) {
		separator, number := in[1].At(i), in[2].Ints[i]
		if number < 0 && len(separator) == 0 {
			number += int64(characters(text)) + 1
		} else if number < 0 {
			number += int64(bytes.Count(text, separator)) + 2
		}
		for ; number > 0; number-- {
			end, next := nextPart(text[start:], separator)
			if number == 1 {
				return start, start + end, nil
			} else if next < 0 {
				break
			}
			start += next
		}
		return 0, 0, nil
	}, b.asText(args[0]), b.asText(args[1]), b.asInteger(args[2]))
}

func (b *binder) stringSplit(n *node, args []*term) *term {
	return b.applyToNulls(n, table.ListOf(stringType), func(out *table.Vector, in []*table.Vector) *valueError {
		parts := out.Children[0]
		parts.Borrow(in[0].Bytes, nil)
		for i, span := range in[0].Spans {
			if in[0].IsNull(i) {
				out.AppendNull()
				continue
			}
			first := parts.Len
			for start, next := int(span.Start), 0; next >= 0; start += next {
				var length int
				if in[1].IsNull(i) {
					length, next = int(span.End)-start, -1
				} else {
					length, next = nextPart(parts.Bytes[start:span.End], in[1].At(i))
				}
				parts.AppendSpan(start, start+length)
			}
			out.AppendSpan(first, parts.Len)
		}
		return nil
	}, b.asTexts(args)...)
}

// padding binds lpad or rpad. Both cut a text that is too long.
func padding(left bool) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		return b.apply(n, stringType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			text, length, pad, grown := in[0].At(i), max(0, in[1].Ints[i]), in[2].At(i), out.Bytes
			text = text[:offsetOf(text, length)]
			missing := length - int64(characters(text))
			switch {
			case length > dag.MaxRecordBytes:
				return errTooLong
			case missing > 0 && len(pad) == 0:
				return errors.New("the padding is empty")
			case !left:
				grown, text = append(grown, text...), nil
			}
			for each := int64(characters(pad)); missing > 0; missing -= each {
				grown = append(grown, pad[:offsetOf(pad, missing)]...)
			}
			out.EndBytes(append(grown, text...))
			return nil
		}), b.asText(args[0]), b.asInteger(args[1]), b.asText(args[2]))
	}
}
