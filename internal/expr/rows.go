package expr

import (
	"slices"

	"dagjob.dev/dagjob/internal/table"
)

// The loops here write every candidate and then move on only if it is kept, which leaves the
// processor no branch to guess.

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// selectRange lists the positions of the values from least to greatest.
func selectRange(kept []int32, values []int64, least, greatest int64) []int32 {
	if least > greatest {
		return kept[:0]
	}
	n, width := 0, uint64(greatest-least)
	for i, value := range values {
		kept[n] = int32(i)
		n += count(uint64(value-least) <= width)
	}
	return kept[:n]
}

// dropNulls takes a vector's nulls out of a list of positions.
func dropNulls(positions []int32, v *table.Vector) []int32 {
	nulls := v.Nulls
	if len(nulls) == 0 {
		return positions
	}
	n := 0
	for _, position := range positions {
		positions[n] = position
		n += count(int(position) >= len(nulls) || !nulls[position])
	}
	return positions[:n]
}

// startsAtZero reports whether each row is its own position.
func startsAtZero(rows []int32) bool { return len(rows) == 0 || int(rows[len(rows)-1]) == len(rows)-1 }

// rowsAt replaces positions by the rows that stand there.
func rowsAt(positions, rows []int32) []int32 {
	if !startsAtZero(rows) {
		for i, position := range positions {
			positions[i] = rows[position]
		}
	}
	return positions
}

// addNulls marks as null in out what is null in v.
func addNulls(out, v *table.Vector) {
	shared := min(len(out.Nulls), len(v.Nulls))
	for i, null := range v.Nulls[:shared] {
		out.Nulls[i] = count(out.Nulls[i])|count(null) != 0
	}
	out.Nulls = append(out.Nulls, v.Nulls[shared:]...)
}

// remainder is a list of rows from which others are taken away.
type remainder struct {
	rows, own []int32
	// taken is false throughout between calls.
	taken []bool
}

// remove takes away some of the rows. It does not change the list that rows was set to.
func (r *remainder) remove(some []int32) {
	if len(some) == 0 || len(some) == len(r.rows) {
		r.rows = r.rows[len(some):]
		return
	}
	end := int(r.rows[len(r.rows)-1]) + 1
	r.taken = table.Sized(r.taken, end)
	taken, n := r.taken, 0
	for _, row := range some {
		taken[row] = true
	}
	own := table.Sized(r.own, len(r.rows))
	for _, row := range r.rows {
		own[n] = row
		n += count(!taken[row])
	}
	clear(taken[:end])
	r.own, r.rows = own, own[:n]
}

// rowIndex finds the positions of rows in a list.
type rowIndex struct {
	rows []int32
	// at has the position of each of the rows, if filled is set. Other entries are left from before.
	at     []int32
	filled bool
}

func (x *rowIndex) set(rows []int32) { x.rows, x.filled = rows, false }

// positions finds some rows. It reports whether the list has them all.
func (x *rowIndex) positions(dst, some []int32) ([]int32, bool) {
	dst = table.Sized(dst, len(some))
	switch {
	case len(some) == 0:
		return dst, true
	case len(some) > len(x.rows) || some[len(some)-1] > x.rows[len(x.rows)-1]:
		return dst, false
	case startsAtZero(x.rows):
		copy(dst, some)
		return dst, true
	case !x.filled:
		x.at, x.filled = table.Sized(x.at, int(x.rows[len(x.rows)-1])+1), true
		for position, row := range x.rows {
			x.at[row] = int32(position)
		}
	}
	for i, row := range some {
		if dst[i] = x.at[row]; int(dst[i]) >= len(x.rows) || x.rows[dst[i]] != row {
			return dst, false
		}
	}
	return dst, true
}

// keptValue is a value that was computed for some rows of the batch, and that other terms may want too.
type keptValue struct {
	// value is nil until it is set for the batch.
	value *table.Vector
	index rowIndex
	users int
}

func (k *keptValue) set(rows []int32, value *table.Vector) {
	k.value = value
	k.index.set(append(k.index.rows[:0], rows...))
}

// reader makes a function that gives the value for some rows, or nil if it lacks any of them.
func (k *keptValue) reader() func(rows []int32) *table.Vector {
	var positions []int32
	var part table.Vector
	k.users++
	return func(rows []int32) *table.Vector {
		if k.value == nil || slices.Equal(rows, k.index.rows) {
			return k.value
		}
		var found bool
		if positions, found = k.index.positions(positions, rows); !found {
			return nil
		}
		part.Take(k.value, positions)
		return &part
	}
}
