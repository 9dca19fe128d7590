package transform

import (
	"encoding/binary"
	"math"
	"math/big"
	"unsafe"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/floatsum"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// sums serves Sum and Mean. It adds exact numbers exactly, and floats apart from them.
type sums struct {
	mapper  *Mapper
	compute dag.Compute
	field   int
	totals  []total
	// floats is empty until a float comes.
	floats []floatsum.Sum
	// bigs holds the sums that have outgrown an int64. It keeps totals free of pointers, which the
	// garbage collector would have to follow.
	bigs []*big.Int
}

// total is a count, and a decimal.Value whose Big is in sums.bigs at one less than big, unless that is 0.
type total struct {
	small, count int64
	scale, big   int32
}

var (
	totalPool keyed.Pool[total]
	floatPool keyed.Pool[floatsum.Sum]
)

func (s *sums) exact(t *total) decimal.Value {
	if t.big == 0 {
		return decimal.Value{Small: t.small, Scale: t.scale}
	}
	return decimal.Value{Big: s.bigs[t.big-1], Scale: t.scale}
}

// addTo adds a value that stands for count records.
func (s *sums) addTo(t *total, value decimal.Value, count int64) {
	sum := t.small + value.Small
	if t.count += count; t.count > count {
		if t.scale == value.Scale && value.Finite() && t.big == 0 && value.Big == nil && (sum > t.small) == (value.Small > 0) {
			t.small = sum
			return
		}
		value = decimal.Add(s.exact(t), value)
	}
	switch t.small, t.scale = value.Small, value.Scale; {
	case value.Big == nil:
		t.big = 0
	case t.big == 0:
		s.bigs = append(s.bigs, value.Big)
		t.big = int32(len(s.bigs))
	default:
		s.bigs[t.big-1] = value.Big
	}
}

func (s *sums) resize(groups int) {
	if s.totals = totalPool.Grown(s.totals, groups); len(s.floats) > 0 {
		s.floats = floatPool.Grown(s.floats, groups)
	}
	if groups == 0 {
		s.bigs = s.bigs[:0]
	}
}

func (s *sums) release() {
	totalPool.Put(s.totals)
	floatPool.Put(s.floats)
	s.totals, s.floats, s.bigs = nil, nil, nil
}

// bigBytes is about what a sum of up to 38 digits takes.
const bigBytes = 80

func (s *sums) bytes() int {
	return 2*(len(s.totals)*int(unsafe.Sizeof(total{}))+len(s.floats)*int(unsafe.Sizeof(floatsum.Sum{}))) + len(s.bigs)*bigBytes
}

func (s *sums) add(in *input, groups []int32) error {
	switch v := in.fields[s.field]; {
	case v.Type.Kind == table.Float:
		s.floats = floatPool.Grown(s.floats, len(s.totals))
		for row, group := range groups {
			if !v.IsNull(row) {
				s.totals[group].count++
				s.floats[group].Add(v.Floats[row])
			}
		}
	case (v.Type.Kind == table.Int || v.Type.Kind == table.Decimal) && !v.MayHaveNulls() && len(v.Bigs) == 0:
		s.addSmall(v.Ints, v.Type.Scale, groups)
	default:
		for row, group := range groups {
			if v.IsNull(row) {
				continue
			}
			number, err := s.mapper.number(in, s.field, row)
			if err != nil {
				return err
			}
			s.addTo(&s.totals[group], number, 1)
		}
	}
	return nil
}

// addSmall is add for the usual column, in a loop with no call.
func (s *sums) addSmall(values []int64, scale int32, groups []int32) {
	totals := s.totals
	for row, value := range values[:len(groups)] {
		t := &totals[groups[row]]
		sum := t.small + value
		if overflows := (sum^value)&(sum^t.small) < 0; !overflows && t.scale == scale && t.big == 0 {
			t.small, t.count = sum, t.count+1
		} else {
			s.addTo(t, decimal.Value{Small: value, Scale: scale}, 1)
		}
	}
}

// A state is twice the count as a uvarint, plus one if a float sum follows the exact one.
func (s *sums) appendState(dst []byte, group int) []byte {
	t := &s.totals[group]
	if len(s.floats) == 0 {
		return table.AppendNumberCell(binary.AppendUvarint(dst, uint64(2*t.count)), s.exact(t))
	}
	return s.floats[group].Append(table.AppendNumberCell(binary.AppendUvarint(dst, uint64(2*t.count+1)), s.exact(t)))
}

func (s *sums) absorb(group int, state []byte) []byte {
	head, size := binary.Uvarint(state)
	exact, state := table.ReadNumberCell(state[size:])
	s.addTo(&s.totals[group], exact, int64(head/2))
	if head%2 == 0 {
		return state
	}
	s.floats = floatPool.Grown(s.floats, len(s.totals))
	return s.floats[group].Absorb(state)
}

// prepare gives a sum of integers, which may outgrow any fixed size, the kind Number.
func (s *sums) prepare(n *notes) table.Type {
	field := &n.Fields[s.field]
	for _, t := range field.Types {
		if t.Kind == table.Float {
			return table.Float64
		}
	}
	switch united := field.united(); {
	case s.compute.Op == dag.OpMean:
		return table.Float64
	case united.Kind == table.Decimal:
		return table.Type{Kind: table.Decimal, Precision: max(united.Precision, table.MaxPrecision), Scale: united.Scale}
	default:
		return table.Type{Kind: table.Number}
	}
}

func (s *sums) appendResult(out *table.Vector, group int) error {
	t, divisor := &s.totals[group], int64(1)
	if s.compute.Op == dag.OpMean {
		divisor = t.count
	}
	switch {
	case t.count == 0:
		out.AppendNull()
	case out.Type.Kind == table.Number:
		out.AppendDecimal(s.exact(t))
	case out.Type.Kind == table.Decimal:
		out.AppendDecimal(s.exact(t).Rescale(out.Type.Scale))
	case len(s.floats) > 0:
		out.AppendFloat((s.floats[group].Float() + s.exact(t).Float()) / float64(divisor))
	default:
		quotient := s.exact(t).Quotient(divisor)
		if math.IsInf(quotient, 0) && s.exact(t).Finite() {
			return fault.Finalf(fault.BadInput, "the mean of %s is too large for a float64", s.compute.Field)
		}
		out.AppendFloat(quotient)
	}
	return nil
}

// deviations serves StdDev, of a sample. It keeps the sums of the values and of their squares to far
// more bits than a float has, so that little is lost when it subtracts one from the other.
type deviations struct {
	mapper  *Mapper
	field   int
	moments []moments
}

type moments struct {
	count         int64
	sum, ofSquare floatsum.Sum
}

func (d *deviations) resize(groups int) { d.moments = grown(d.moments, groups) }
func (d *deviations) release()          { d.moments = nil }
func (d *deviations) bytes() int        { return 2 * len(d.moments) * int(unsafe.Sizeof(moments{})) }

func (d *deviations) add(in *input, groups []int32) error {
	v := in.fields[d.field]
	for row, group := range groups {
		var value float64
		switch {
		case v.IsNull(row):
			continue
		case v.Type.Kind == table.Float:
			value = v.Floats[row]
		default:
			number, err := d.mapper.number(in, d.field, row)
			if err != nil {
				return err
			}
			value = number.Float()
		}
		// The conversion keeps the compiler from fusing the product with a later operation.
		m, square := &d.moments[group], float64(value*value)
		m.count++
		m.sum.Add(value)
		m.ofSquare.Add(square)
		m.ofSquare.Add(math.FMA(value, value, -square))
	}
	return nil
}

func (d *deviations) appendState(dst []byte, group int) []byte {
	m := &d.moments[group]
	return m.ofSquare.Append(m.sum.Append(binary.AppendUvarint(dst, uint64(m.count))))
}

func (d *deviations) absorb(group int, state []byte) []byte {
	m := &d.moments[group]
	count, size := binary.Uvarint(state)
	m.count += int64(count)
	return m.ofSquare.Absorb(m.sum.Absorb(state[size:]))
}

func (d *deviations) prepare(*notes) table.Type { return table.Float64 }

func (d *deviations) appendResult(out *table.Vector, group int) error {
	switch m := &d.moments[group]; {
	case m.count < 2:
		out.AppendNull()
	case !m.ofSquare.Finite():
		out.AppendFloat(math.NaN())
	default:
		sum, spread := m.sum.Exact(), m.ofSquare.Exact()
		spread.Mul(spread, new(big.Float).SetInt64(m.count)).Sub(spread, sum.Mul(sum, sum))
		variance, _ := spread.Quo(spread, big.NewFloat(float64(m.count)*float64(m.count-1))).Float64()
		out.AppendFloat(math.Sqrt(max(variance, 0)))
	}
	return nil
}
