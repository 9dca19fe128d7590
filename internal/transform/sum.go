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
)

// sums serves Sum and Mean. It adds exact numbers exactly, and floats apart from them.
type sums struct {
	mapper  *Mapper
	compute dag.Compute
	field   int
	totals  []total
	// floats is empty until a float comes.
	floats []floatsum.Sum
}

type total struct {
	exact decimal.Value
	count int64
}

func (t *total) add(value decimal.Value) {
	sum := t.exact.Small + value.Small
	if t.exact.Scale == value.Scale && value.Finite() && t.exact.Big == nil && value.Big == nil && (sum > t.exact.Small) == (value.Small > 0) {
		t.exact.Small = sum
	} else {
		t.exact = decimal.Add(t.exact, value)
	}
}

func (s *sums) resize(groups int) {
	if s.totals = grown(s.totals, groups); len(s.floats) > 0 {
		s.floats = grown(s.floats, groups)
	}
}

func (s *sums) bytes() int {
	return 2 * (len(s.totals)*int(unsafe.Sizeof(total{})) + len(s.floats)*int(unsafe.Sizeof(floatsum.Sum{})))
}

func (s *sums) add(in *input, groups []int32) error {
	switch v := in.fields[s.field]; {
	case v.Type.Kind == table.Float:
		s.floats = grown(s.floats, len(s.totals))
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
			s.totals[group].count++
			s.totals[group].add(number)
		}
	}
	return nil
}

// addSmall is add for the usual column, in a loop with no call.
func (s *sums) addSmall(values []int64, scale int32, groups []int32) {
	totals := s.totals
	for row, value := range values[:len(groups)] {
		t := &totals[groups[row]]
		t.count++
		sum := t.exact.Small + value
		if overflows := (sum^value)&(sum^t.exact.Small) < 0; !overflows && t.exact.Scale == scale && t.exact.Big == nil {
			t.exact.Small = sum
		} else {
			t.exact = decimal.Add(t.exact, decimal.Value{Small: value, Scale: scale})
		}
	}
}

// A state is twice the count as a uvarint, plus one if a float sum follows the exact one.
func (s *sums) appendState(dst []byte, group int) []byte {
	t := &s.totals[group]
	if len(s.floats) == 0 {
		return table.AppendNumberCell(binary.AppendUvarint(dst, uint64(2*t.count)), t.exact)
	}
	return s.floats[group].Append(table.AppendNumberCell(binary.AppendUvarint(dst, uint64(2*t.count+1)), t.exact))
}

func (s *sums) absorb(group int, state []byte) []byte {
	head, size := binary.Uvarint(state)
	exact, state := table.ReadNumberCell(state[size:])
	if t := &s.totals[group]; t.count == 0 {
		*t = total{exact, int64(head / 2)}
	} else {
		t.count += int64(head / 2)
		t.add(exact)
	}
	if head%2 == 0 {
		return state
	}
	s.floats = grown(s.floats, len(s.totals))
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
		out.AppendDecimal(t.exact)
	case out.Type.Kind == table.Decimal:
		out.AppendDecimal(t.exact.Rescale(out.Type.Scale))
	case len(s.floats) > 0:
		out.AppendFloat((s.floats[group].Float() + t.exact.Float()) / float64(divisor))
	default:
		quotient := t.exact.Quotient(divisor)
		if math.IsInf(quotient, 0) && t.exact.Finite() {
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
