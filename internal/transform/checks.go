package transform

import (
	"bytes"
	"cmp"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/key"
)

// check refuses what only the whole of a side can show to be a mistake, or ambiguous.
func (n *notes) check(step *dag.Step, side int, records int64) error {
	fields, input := fieldsOf(step, side), "input"
	if step.Kind == dag.KindJoin {
		input = [...]string{"left input", "right input"}[side]
	}
	for i, field := range fields.all {
		// A field that no record had is nearly always a mistake in the manifest.
		if f := &n.Fields[i]; records > 0 && !f.Seen {
			return fault.Finalf(fault.BadInput, "no record of the %s has %s (%s)", input, field, cmp.Or(f.Hint, field.LineHint()))
		}
	}
	for i, order := range step.Order {
		if err := n.Fields[len(step.Key)+i].checkOrder(order); err != nil {
			return err
		}
	}
	for i, compute := range step.Compute {
		if !guessesNumbers(compute) {
			continue
		}
		if f := &n.Fields[fields.ofCompute[i]]; f.Classes&(key.Number|key.NumericText) != 0 && f.Classes&(key.OtherText|key.Other) != 0 && slices.ContainsFunc(f.Types, untyped) {
			return fault.Finalf(fault.BadInput, "%s holds both numbers and other values, so its %s is ambiguous: leave the others out with a select, or set numeric: false to compare text",
				compute.Field, compute.Op)
		}
	}
	return nil
}

// guessesNumbers reports whether a compute is a Min or Max that leaves it to the values whether text is numbers.
func guessesNumbers(c dag.Compute) bool {
	return (c.Op == dag.OpMin || c.Op == dag.OpMax) && c.Numeric && !c.AsNumber
}

func (f *fieldNotes) checkOrder(order dag.Order) error {
	const decide = "set numeric: true in the order to compare numbers, or numeric: false to compare text"
	if order.Numeric || order.AsText {
		return nil
	}
	if f.mixed() {
		return fault.Finalf(fault.BadInput, "%s holds numbers, and also numbers written as text: %s", order.Field, decide)
	}
	if before, after := f.Spellings.misordered(); before != nil && f.Classes == key.NumericText {
		return fault.Finalf(fault.BadInput, "%s holds only numbers, but as text %s comes before %s: %s",
			order.Field, record.ValueExcerpt(before), record.ValueExcerpt(after), decide)
	}
	return nil
}

// spellings shows whether numeric texts order otherwise as text than as numbers, without keeping
// them all. Texts of one shape order the same both ways, or if negative the opposite way. So the
// first and last text of each shape are all that it takes to find a pair that disagrees.
type spellings []spellingRange

type spellingRange struct {
	_           struct{} `cbor:",toarray"`
	Shape       string
	First, Last []byte
}

// maxShapes is far more than can agree by chance. It bounds the search.
const maxShapes = 64

// appendShape writes a text's sign and its count of whole digits. For one with an exponent it
// writes the length and the exponent too.
func appendShape(dst, text []byte) []byte {
	if text[0] == '+' || text[0] == '-' {
		dst, text = append(dst, text[0]), text[1:]
	}
	whole := 0
	for whole < len(text) && text[whole]-'0' <= 9 {
		whole++
	}
	dst = append(dst, byte(whole), byte(whole>>8))
	for i := whole; i < len(text); i++ {
		if text[i] > '9' {
			return append(append(dst, byte(i)), text[i:]...)
		}
	}
	return dst
}

func (s *spellings) add(text []byte) {
	var buffer [16]byte
	shape := appendShape(buffer[:0], text)
	for i := range *s {
		r := &(*s)[i]
		switch {
		case r.Shape != string(shape):
			continue
		case bytes.Compare(text, r.First) < 0:
			r.First = append(r.First[:0], text...)
		case bytes.Compare(text, r.Last) > 0:
			r.Last = append(r.Last[:0], text...)
		}
		return
	}
	if len(*s) < maxShapes {
		*s = append(*s, spellingRange{Shape: string(shape), First: slices.Clone(text), Last: slices.Clone(text)})
	}
}

func (s *spellings) merge(o spellings) {
	for _, r := range o {
		s.add(r.First)
		s.add(r.Last)
	}
}

// misordered gives a text that comes before another although it is the greater number, or nil.
func (s spellings) misordered() (before, after []byte) {
	var texts [][]byte
	for _, r := range s {
		texts = append(texts, r.First, r.Last)
	}
	slices.SortFunc(texts, bytes.Compare)
	for i := 1; i < len(texts); i++ {
		// Only texts that spell numbers are added.
		a, _ := decimal.Parse(texts[i-1])
		b, _ := decimal.Parse(texts[i])
		if decimal.Compare(a, b) > 0 {
			return texts[i-1], texts[i]
		}
	}
	return nil, nil
}
