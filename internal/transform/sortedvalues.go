package transform

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// CountDistinct, Quantile and List need all the values of a key, which may not fit in memory. So
// each value is an entry of its own, whose key is the group's key, the compute's number and:
//
//	CountDistinct, Quantile  the value. Equal ones are combined, and the entry counts them.
//	List                     the map partition and the record's position. The entry holds the value.
//
// The reducer's sort then brings them by in order, right after the group's own entry.
func needsAllValues(compute dag.Compute) bool {
	return compute.Op == dag.OpCountDistinct || compute.Op == dag.OpQuantile || compute.Op == dag.OpList
}

// valueEntries is the map side of those ops.
type valueEntries struct {
	counted  combiner
	keys     keyed.List
	packer   valuePacker
	position uint64
}

func (s *aggregateSink) addValues(in *input, groups []int32, number int) error {
	e, compute, field := &s.values, s.task.Step.Compute[number], s.fields.ofCompute[number]
	v := in.fields[field]
	if e.keys.Reset(); compute.Op == dag.OpList {
		e.packer.load(&s.notes, v)
	}
	for row, group := range groups {
		if v.IsNull(row) {
			continue
		}
		entry := append(append(e.keys.Data, s.table.Keys.At(int(group))...), byte(number))
		switch compute.Op {
		case dag.OpQuantile:
			value, err := s.number(in, field, row)
			if err != nil {
				return err
			}
			e.keys.End(key.AppendNumber(entry, value))
		case dag.OpCountDistinct:
			entry, class := s.keys.Append(entry, v, row, key.Apart)
			s.notes.Fields[field].Classes |= class
			e.keys.End(entry)
		default:
			e.position++
			entry = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(entry, uint32(s.task.Partition)), e.position)
			e.keys.Data, s.value = entry[:0], e.packer.append(s.value[:0], row)
			s.weight += weigh(entry, s.value)
			if err := s.put(s.hash(entry), entry, s.value); err != nil {
				return err
			}
		}
	}
	return e.counted.add(nil, e.counted.find(&e.keys, func(dst []byte, _ int) []byte { return dst }))
}

// sortedValues is the reduce side of one of those ops, for one key at a time.
type sortedValues struct {
	compute dag.Compute
	// total has the number of the key's values, and passed of those that have come.
	total  *counts
	passed int64
	// last is the latest distinct value.
	last []byte
	// around holds the two values that a Quantile lies between.
	around   [2]decimal.Value
	unpacker *unpacker
	bytes    int
}

func newSortedValues(n *notes, compute dag.Compute, total *counts) (*sortedValues, table.Type) {
	s := &sortedValues{compute: compute, total: total}
	switch compute.Op {
	case dag.OpCountDistinct:
		return s, table.Int64
	case dag.OpQuantile:
		return s, table.Float64
	default:
		element := n.Fields[total.field].united()
		s.unpacker = newValueUnpacker(n, element)
		return s, table.ListOf(element)
	}
}

// position is where a Quantile lies among the sorted values, counted from 0.
func (s *sortedValues) position() (whole int64, fraction float64) {
	position, fraction := math.Modf(s.compute.At * float64(s.total.counts[0]-1))
	return int64(position), fraction
}

// add takes what follows the compute's number in an entry's key, and the entry's value.
func (s *sortedValues) add(out *table.Vector, field, value []byte) error {
	switch s.compute.Op {
	case dag.OpCountDistinct:
		if !bytes.Equal(field, s.last) {
			s.passed, s.last = s.passed+1, append(s.last[:0], field...)
		}
	case dag.OpQuantile:
		_, state := nextPart(value)
		count, _ := binary.Uvarint(state)
		position, _ := s.position()
		for i := range s.around {
			if at := position + int64(i) - s.passed; at >= 0 && at < int64(count) {
				s.around[i] = key.DecodeNumber(field)
			}
		}
		s.passed += int64(count)
	default:
		if s.passed, s.bytes = s.passed+1, s.bytes+len(value); s.bytes > dag.MaxRecordBytes {
			return fault.Finalf(fault.LimitExceeded, "the List of %s is longer than a record's limit of %d MiB: use group to get a key's records one by one",
				s.compute.Field, dag.MaxRecordBytes>>20)
		}
		return s.unpacker.read(out.Children, value)
	}
	return nil
}

// end appends the key's result, gives the bytes that it was made from, and gets ready for the next key.
func (s *sortedValues) end(out *table.Vector) (bytes int) {
	switch {
	case s.compute.Op == dag.OpCountDistinct:
		out.AppendInt(s.passed)
	case s.passed == 0:
		out.AppendNull()
	case s.compute.Op == dag.OpList:
		out.AppendSpan(out.Children[0].Len-int(s.passed), out.Children[0].Len)
	default:
		value := s.around[0]
		if _, fraction := s.position(); fraction > 0 && decimal.Compare(value, s.around[1]) != 0 {
			weight := decimal.FromFloat(fraction, 64)
			value = decimal.Add(decimal.Mul(value, decimal.Add(decimal.Value{Small: 1}, weight.Neg())), decimal.Mul(s.around[1], weight))
		}
		out.AppendFloat(value.Float())
	}
	bytes, s.passed, s.bytes, s.last = s.bytes, 0, 0, s.last[:0]
	return bytes
}

// routeValues gives a visitor that sends the entries of single values straight to the sorter.
func (r *reducer) routeValues(sort *combinedSort, fields stepFields) keyed.Visit {
	if !slices.ContainsFunc(r.Step.Compute, needsAllValues) {
		return sort.add
	}
	var rekeyed []byte
	return func(entry, value []byte) error {
		group := len(key.Prefix(entry, len(r.Step.Key)))
		if group == len(entry) {
			return sort.add(entry, value)
		}
		if r.notes[0].Fields[fields.ofCompute[entry[group]]].mixed() {
			rekeyed = key.AppendByValue(append(rekeyed[:0], entry[:group+1]...), entry[group+1:])
			entry = rekeyed
		}
		return sort.sorter.Add(entry, value)
	}
}
