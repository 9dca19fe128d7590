package transform

import (
	"bytes"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/decimal"
)

// A key is a list of fields, encoded so that comparing bytes compares the fields in turn. Each
// begins with a tag. A text follows with its zeros escaped and an end mark, except that the key's
// last text is left bare if it ascends.
const (
	tagValue = 1
	tagNull  = 2
	// tagRightNull stands for null on the right of a join, so that it matches no null on the left.
	tagRightNull = 3

	escapedZero = 0xff
	endOfText   = 1
)

// keyCodec encodes a step's key fields followed by its order fields.
type keyCodec struct {
	fields int
	order  []dag.Order
	null   byte
	// whole means that the record is its own key, and so is not stored twice.
	whole bool
	key   []byte
}

func newKeyCodec(step *dag.Step) *keyCodec {
	c := &keyCodec{fields: len(step.Key), order: step.Order, null: tagNull}
	plainOrder := len(step.Order) == 0 || len(step.Order) == 1 && step.Order[0] == dag.Order{}
	c.whole = c.fields == 0 && plainOrder && (step.Kind == dag.KindSort || step.Kind == dag.KindDistinct)
	return c
}

// encodeKey gives the key fields. The result is valid until the next call.
func (c *keyCodec) encodeKey(values []record.Value) []byte {
	key := c.key[:0]
	for i := range c.fields {
		switch v := &values[i]; {
		case v.IsNull():
			key = append(key, c.null)
		case c.bare(i):
			key = append(append(key, tagValue), v.Text...)
		default:
			key = appendDelimited(append(key, tagValue), v.Text)
		}
	}
	c.key = key
	return key
}

func (c *keyCodec) bare(field int) bool { return field == c.fields+len(c.order)-1 }

// encode gives the entry for a record that is passed on unchanged, and the part of its key that
// decides its bucket.
func (c *keyCodec) encode(rec []byte, values []record.Value) (key, value, grouping []byte, err error) {
	if c.whole {
		return rec, nil, rec, nil
	}
	key = c.encodeKey(values)
	grouped := len(key)
	for i := range c.order {
		order, v := &c.order[i], &values[c.fields+i]
		if v.IsNull() || order.Numeric && len(rec) == 0 {
			key = append(key, tagNull)
			continue
		}
		key = append(key, tagValue)
		start := len(key)
		switch {
		case order.Numeric:
			if key, err = decimal.AppendKey(key, v.Text); err != nil {
				return nil, nil, nil, badNumber(order.Field, v.Text, rec, err)
			}
		case c.bare(c.fields+i) && !order.Descending:
			key = append(key, v.Text...)
		default:
			key = appendDelimited(key, v.Text)
		}
		if order.Descending {
			decimal.Invert(key[start:])
		}
	}
	c.key = key
	return key, rec, key[:grouped], nil
}

// record is the inverse of encode.
func (c *keyCodec) record(key, value []byte) []byte {
	if c.whole {
		return key
	}
	return value
}

func appendDelimited(dst, text []byte) []byte {
	for {
		zero := bytes.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, endOfText)
		}
		dst, text = append(append(dst, text[:zero]...), 0, escapedZero), text[zero+1:]
	}
}

// decodeKey appends the texts of the key fields, which are empty for nulls.
func (c *keyCodec) decodeKey(texts [][]byte, key []byte) [][]byte {
	if c.whole {
		return append(texts, key)
	}
	for i := range c.fields {
		var text []byte
		tag := key[0]
		if key = key[1:]; tag == tagValue && c.bare(i) {
			text = key
		} else if tag == tagValue {
			text, key, _ = bytes.Cut(key, []byte{0, endOfText})
			if bytes.IndexByte(text, 0) >= 0 {
				text = bytes.ReplaceAll(text, []byte{0, escapedZero}, []byte{0})
			}
		}
		texts = append(texts, text)
	}
	return texts
}
