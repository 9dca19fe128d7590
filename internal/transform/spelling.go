package transform

import (
	"bytes"
	"encoding/binary"
	"slices"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/key"
)

// A join's keys hold numeric text as the number, so "1.0" meets 1. It also meets "1", which is no
// match unless join.numeric says so. A key's spelling tells the two cases apart.
//
// A spelling is a uvarint. Its bit i+1 says that field i was numeric text. Its bit 0 says that one
// of those was not the plain way to write its number, and then the text of each follows as a part,
// which is empty if it is plain.
const oddSpelling = 1

type spellingWriter struct {
	head  uint64
	texts []byte
}

func (w *spellingWriter) add(field int, text []byte) {
	if w.head |= 2 << field; plain(text) {
		text = nil
	} else {
		w.head |= oddSpelling
	}
	w.texts = appendPart(w.texts, text)
}

func (w *spellingWriter) append(dst []byte) []byte {
	if dst = binary.AppendUvarint(dst, w.head); w.head&oddSpelling == 0 {
		return dst
	}
	return append(dst, w.texts...)
}

// plain reports whether a numeric text is the shortest way to write its number without an exponent.
func plain(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte{'-'})
	point := len(digits)
	for i, c := range digits {
		if c == '.' {
			point = i
		} else if c-'0' > 9 {
			return c == 'N' || c == 'I'
		}
	}
	last := digits[len(digits)-1]
	if point < len(digits) {
		return last != '0' && last != '.' && (point == 1 || point > 1 && digits[0] != '0')
	}
	return digits[0] != '0' || len(text) == 1
}

// spelling is one that has been read.
type spelling struct {
	head  uint64
	texts []byte
}

// splitSpelling takes apart the value of a join's entry.
func splitSpelling(value []byte) (s spelling, payload []byte) {
	if value[0] < 0x80 && value[0]&oddSpelling == 0 {
		return spelling{head: uint64(value[0])}, value[1:]
	}
	head, size := binary.Uvarint(value)
	s, payload = spelling{head, value[size:]}, value[size:]
	for fields := head >> 1; fields != 0 && head&oddSpelling != 0; fields &= fields - 1 {
		_, payload = nextPart(payload)
	}
	return s, payload
}

// next gives the text of the next field, if that was numeric text. It is empty if it is plain.
func (s *spelling) next(field int) (text []byte, isText bool) {
	if isText = s.head&(2<<field) != 0; isText && s.head&oddSpelling != 0 {
		text, s.texts = nextPart(s.texts)
	}
	return text, isText
}

// spellingsMatch reports whether two records with equal keys match. Where a field is text on both
// sides, the texts must be equal. It fails if they are not, and the manifest leaves open what that means.
func (j *joiner) spellingsMatch(joinKey []byte, spellings [2]spelling) (bool, error) {
	var ambiguous error
	for i := range j.Step.Key {
		var field []byte
		field, joinKey = key.Next(joinKey)
		a, leftIsText := spellings[left].next(i)
		b, rightIsText := spellings[right].next(i)
		if !leftIsText || !rightIsText || bytes.Equal(a, b) {
			continue
		}
		if j.Step.Join.Numeric != nil || !slices.ContainsFunc(slices.Concat(j.notes[left].Fields[i].Types, j.notes[right].Fields[i].Types), untyped) {
			return false, nil
		}
		shown := func(text []byte) string {
			if len(text) == 0 {
				text = key.DecodeNumber(field).Append(nil)
			}
			return record.ValueExcerpt(text)
		}
		ambiguous = fault.Finalf(fault.BadInput, "the left %s holds %s and the right %s holds %s, which are equal as numbers but not as text: "+
			"set numeric: true in the join to match them, or numeric: false to keep them apart", j.Step.Key[i], shown(a), j.Step.Join.RightKey[i], shown(b))
	}
	return ambiguous == nil, ambiguous
}
