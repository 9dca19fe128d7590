package transform

import (
	"encoding/binary"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// function is an accumulator whose groups end as values.
type function interface {
	accumulator
	// prepare readies the reduce side, and gives the type of the results.
	prepare(n *notes) table.Type
	appendResult(out *table.Vector, group int) error
}

// newFunction gives the state that a compute keeps for each key. m is nil on the reduce side.
// The ops that need all of a key's values keep only their number here; see sortedValues.
func newFunction(m *Mapper, compute dag.Compute, field int) function {
	switch compute.Op {
	case dag.OpSum, dag.OpMean:
		return &sums{mapper: m, compute: compute, field: field}
	case dag.OpStdDev:
		return &deviations{mapper: m, field: field}
	case dag.OpMin, dag.OpMax, dag.OpFirst, dag.OpLast:
		return newChosenValues(m, compute, field)
	default:
		return &counts{field: field}
	}
}

// counts counts records or, with a field, its values that are not null.
type counts struct {
	field  int
	counts []int64
}

var countPool keyed.Pool[int64]

func (c *counts) release() {
	countPool.Put(c.counts)
	c.counts = nil
}

func (c *counts) resize(groups int) { c.counts = countPool.Grown(c.counts, groups) }
func (c *counts) bytes() int        { return 2 * 8 * len(c.counts) }

func (c *counts) add(in *input, groups []int32) error {
	counts := c.counts
	if c.field == noField || !in.fields[c.field].MayHaveNulls() {
		for _, group := range groups {
			counts[group]++
		}
		return nil
	}
	for row, group := range groups {
		if !in.fields[c.field].IsNull(row) {
			counts[group]++
		}
	}
	return nil
}

func (c *counts) appendState(dst []byte, group int) []byte {
	return binary.AppendUvarint(dst, uint64(c.counts[group]))
}

func (c *counts) absorb(group int, state []byte) []byte {
	count, size := binary.Uvarint(state)
	c.counts[group] += int64(count)
	return state[size:]
}

func (c *counts) prepare(*notes) table.Type { return table.Int64 }

func (c *counts) appendResult(out *table.Vector, group int) error {
	out.AppendInt(c.counts[group])
	return nil
}
