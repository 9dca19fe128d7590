package transform

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
)

// choices keeps one payload for each group: that of the least rank, and of equal ranks the earliest
// or the latest. Ranks compare as bytes.
type choices struct {
	latest bool
	places []choice
	// data holds each rank and then its payload. One that was replaced by a longer stays behind.
	data    []byte
	payload []byte
}

type choice struct{ start, rankBytes, bytes uint32 }

func (c *choices) resize(groups int) {
	if c.places = grown(c.places, groups); groups == 0 {
		c.data = c.data[:0]
	}
}

func (c *choices) release() { c.places, c.data = nil, nil }

func (c *choices) bytes() int { return 2 * (12*len(c.places) + len(c.data)) }

// chosen has an empty payload for a group that was offered none.
func (c *choices) chosen(group int) (rank, payload []byte) {
	place := c.places[group]
	both := c.data[place.start:][:place.bytes]
	return both[:place.rankBytes], both[place.rankBytes:]
}

func (c *choices) wants(group int, rank []byte) bool {
	held, payload := c.chosen(group)
	order := bytes.Compare(rank, held)
	return len(payload) == 0 || order < 0 || order == 0 && c.latest
}

func (c *choices) choose(group int, rank, payload []byte) {
	place, size := &c.places[group], uint32(len(rank)+len(payload))
	if size > place.bytes && int(place.start+place.bytes) != len(c.data) {
		place.start = uint32(len(c.data))
	}
	if end := int(place.start + size); end > len(c.data) {
		c.data = grown(c.data, end)
	}
	place.rankBytes, place.bytes = uint32(len(rank)), size
	copy(c.data[int(place.start)+copy(c.data[place.start:], rank):], payload)
}

func (c *choices) appendState(dst []byte, group int) []byte {
	rank, payload := c.chosen(group)
	return appendPart(appendPart(dst, rank), payload)
}

func (c *choices) absorb(group int, state []byte) []byte {
	rank, state := nextPart(state)
	payload, state := nextPart(state)
	if len(payload) > 0 && c.wants(group, rank) {
		c.choose(group, rank, payload)
	}
	return state
}

// chosenValues serves Min, Max, First and Last.
type chosenValues struct {
	choices
	mapper  *Mapper
	compute dag.Compute
	field   int
	// values packs the field's values, and numbers those that were text but are read as numbers.
	values, numbers valuePacker
	rank            []byte
	unpacker        *unpacker
	// scores has, for a Min or Max of values of the type scored, each group's best score so far, or 0.
	// A row with a lower score is passed over without being encoded.
	scores []uint64
	scored table.Type
	rows   []int32
}

func (c *chosenValues) resize(groups int) {
	c.choices.resize(groups)
	c.scores = c.scores[:min(groups, len(c.scores))]
}

// contenders appends the rows that may replace their group's value.
func (c *chosenValues) contenders(rows []int32, v *table.Vector, groups []int32) []int32 {
	kind := v.Type.Kind
	if c.compute.Op != dag.OpMin && c.compute.Op != dag.OpMax || kind != table.Float && (!kind.InInts() || kind == table.Number || len(v.Bigs) > 0) {
		return append(rows, table.FirstRows(len(groups))...)
	}
	if !v.Type.Equal(c.scored) {
		c.scores, c.scored = c.scores[:0], v.Type
	}
	c.scores = grown(c.scores, len(c.places))
	var flip uint64
	if c.compute.Op == dag.OpMin {
		flip = math.MaxUint64
	}
	for row, group := range groups {
		var score uint64
		if kind == table.Float {
			score = floatScore(v.Floats[row]) ^ flip
		} else {
			score = uint64(v.Ints[row]) ^ 1<<63 ^ flip
		}
		if (score > c.scores[group] || score == 0) && !v.IsNull(row) {
			c.scores[group], rows = max(c.scores[group], score), append(rows, int32(row))
		}
	}
	return rows
}

// floatScore orders as the floats do, with NaN last.
func floatScore(value float64) uint64 {
	if math.IsNaN(value) {
		return math.MaxUint64
	}
	bits := math.Float64bits(value)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func newChosenValues(m *Mapper, compute dag.Compute, field int) *chosenValues {
	c := &chosenValues{choices: choices{latest: compute.Op == dag.OpLast}, mapper: m, compute: compute, field: field}
	if m != nil {
		c.numbers.load(&m.notes, &table.Vector{Type: table.Type{Kind: table.Number}})
	}
	return c
}

// readsNumbers reports whether a type's text is read as numbers, where it spells them.
func (c *chosenValues) readsNumbers(t table.Type) bool {
	return guessesNumbers(c.compute) && untyped(t) || c.compute.AsNumber && t.Kind.InBytes()
}

func (c *chosenValues) add(in *input, groups []int32) (err error) {
	m, v := c.mapper, in.fields[c.field]
	c.values.load(&m.notes, v)
	ranked, readsNumbers := c.compute.Op == dag.OpMin || c.compute.Op == dag.OpMax, c.readsNumbers(v.Type)
	c.rows = c.contenders(c.rows[:0], v, groups)
	for _, contender := range c.rows {
		row, group := int(contender), groups[contender]
		if v.IsNull(row) {
			continue
		}
		var class key.Class
		if c.rank = c.rank[:0]; ranked {
			if class, err = c.encodeRank(in, row, readsNumbers); err != nil {
				return err
			}
		}
		if !c.wants(int(group), c.rank) {
			continue
		}
		if readsNumbers && class&(key.Number|key.NumericText) != 0 {
			number, _ := m.keys.NumberAt(v, row) // encodeRank has read it.
			c.payload = table.AppendNumberCell(binary.LittleEndian.AppendUint32(c.payload[:0], c.numbers.id), number)
		} else {
			c.payload = c.values.append(c.payload[:0], row)
		}
		c.choose(int(group), c.rank, c.payload)
	}
	return nil
}

var errAlmostNumber = errors.New("is not a number: set numeric: false to compare text")

func (c *chosenValues) encodeRank(in *input, row int, readsNumbers bool) (class key.Class, err error) {
	m, v := c.mapper, in.fields[c.field]
	switch {
	case readsNumbers && c.compute.AsNumber:
		number, err := m.number(in, c.field, row)
		if err != nil {
			return 0, err
		}
		c.rank, class = key.AppendNumber(c.rank, number), key.Number
	case readsNumbers:
		c.rank, class = m.keys.Append(c.rank, v, row, key.AsNumbers)
		if class == key.OtherText && almostNumber(m.keys.Text) {
			return 0, m.badValue(in, c.field, row, errAlmostNumber)
		}
	default:
		c.rank, class = m.keys.Append(c.rank, v, row, key.Apart)
	}
	m.notes.Fields[c.field].Classes |= class
	if c.compute.Op == dag.OpMax {
		key.Invert(c.rank)
	}
	return class, nil
}

// almostNumber reports whether a text is likely meant as a number, as "1,5", "$5" and "5 kg" are.
// The greatest of those as text would be a wrong answer.
func almostNumber(text []byte) bool {
	digits := bytes.TrimLeft(text, " +-.($€£¥")
	_, isDate := table.ParseInstant(text)
	return len(digits) > 0 && digits[0]-'0' <= 9 && !isDate
}

func (c *chosenValues) prepare(n *notes) (t table.Type) {
	field := &n.Fields[c.field]
	for _, one := range field.Types {
		if c.readsNumbers(one) && field.Classes&(key.OtherText|key.Other) == 0 {
			one = table.Type{Kind: table.Number}
		}
		t = unite(t, one)
	}
	c.unpacker = newValueUnpacker(n, t)
	return t
}

func (c *chosenValues) appendResult(out *table.Vector, group int) error {
	_, payload := c.chosen(group)
	return c.unpacker.read([]*table.Vector{out}, payload)
}
