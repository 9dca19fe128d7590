package cast

import (
	"fmt"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// Conformer shows batches under one schema. It matches columns as UniteSchemas does, casts those
// of another type when they are asked for, and gives nulls for those that a batch lacks.
type Conformer struct {
	to, from *table.Schema
	// sources has, for each column, its index in the batch or -1.
	sources []int
	// casts marks the columns that the batch does not have as they are wanted.
	casts []bool
	of    *table.Batch
	batch table.Batch
	view  table.View
	// uncast holds what the current batch's results may have borrowed from, in its first used entries.
	uncast []*table.Vector
	used   int
	// asIs says that the columns differ at most in their names and order.
	asIs bool
}

// NewConformer makes a Conformer.
func NewConformer(to *table.Schema) *Conformer { return &Conformer{to: to} }

// Conform gives a batch that is valid as long as b is, and until the next call.
func (c *Conformer) Conform(b *table.Batch) (*table.Batch, error) {
	if b.Schema == c.to {
		return b, nil
	}
	if b.Schema != c.from {
		if b.Schema.Positional != c.to.Positional {
			return nil, fault.Finalf(fault.BadInput, "%w", errMixedRows)
		}
		c.bind(b.Schema)
	}
	if c.asIs {
		return c.view.Columns(b, c.to, c.sources, nil), nil
	}
	c.of, c.used = b, 0
	c.batch.Set(c.to, b.Len, nil, c)
	return &c.batch, nil
}

func (c *Conformer) bind(from *table.Schema) {
	c.from, c.sources = from, MatchColumns(c.to.Columns, from.Columns, c.to.Positional)
	c.casts, c.asIs = make([]bool, len(c.sources)), true
	for i, source := range c.sources {
		if source < 0 || !from.Columns[source].Type.Equal(c.to.Columns[i].Type) {
			c.casts[i], c.asIs = true, false
		}
	}
}

// Gather implements table.Source.
func (c *Conformer) Gather(column int, rows []int32, dst *table.Vector) error {
	source, to := c.sources[column], &c.to.Columns[column]
	if !c.casts[column] {
		return c.of.Gather(source, rows, dst)
	}
	if c.used == len(c.uncast) {
		c.uncast = append(c.uncast, new(table.Vector))
	}
	uncast := c.uncast[c.used]
	c.used++
	if source >= 0 {
		if err := c.of.Gather(source, rows, uncast); err != nil {
			return err
		}
	} else {
		uncast.Reset(table.Type{})
		if uncast.Len = len(rows); rows == nil {
			uncast.Len = c.of.Len
		}
	}
	err := convertAll(dst, uncast, to.Type, false)
	if err == nil {
		return nil
	}
	if rows != nil {
		err.Row = int(rows[err.Row])
	}
	name := fmt.Sprintf("%q", to.Name)
	if c.to.Positional {
		name = fmt.Sprint(column + 1)
	}
	return c.of.Blame(err.Row, fault.Finalf(fault.BadInput, "column %s: %w", name, err))
}

// Place implements table.Source.
func (c *Conformer) Place(row int) string { return c.of.Place(row) }
