package transform

import (
	"encoding/binary"

	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// joinSink is the map side of a join. Its keys read numeric text as numbers, since the other side may
// have typed ones. An entry's value is the key's spelling, and then the record's payload.
type joinSink struct {
	hashedSink
	rules   joinRules
	records recordPacker
	survey  lineSurvey
	near    nearValueFinder
	// carries is false for a side of which only the keys count.
	carries bool
	// spread stands in for the hash of keys with a null, which need not meet.
	spread uint64
	// keyHashes gathers the hashes for the other side's KeyFilter.
	keyHashes []byte
	listed    int

	// kept lists the rows that may have a match, with their keys, spellings and hashes.
	kept                []int32
	keptKeys, spellings keyed.List
	hashes              []uint64
	view                table.View
}

func newJoinSink(m *Mapper) sink {
	step := m.task.Step
	s := &joinSink{
		hashedSink: newHashedSink(m, m.task.Memory), rules: rulesOf(step.Join.Type), records: recordPacker{mapper: m},
		spread: uint64(m.task.Partition) << 32 * keyed.Golden,
	}
	s.carries = m.Side == left || s.rules.pairs || step.Join.Where.Text != ""
	s.survey = lineSurvey{json: m.fields.hasPath(), tabbed: m.fields.hasColumn()}
	if condition, err := expr.Parse(step.Join.Where); err == nil && len(step.Key) == 0 {
		s.survey.tabbed = stepFields{all: condition.Reads()}.hasColumn()
	}
	return s
}

func (s *joinSink) add(in *input) error {
	if in.lines != nil && (s.rules.pairs || s.task.Step.Join.Where.Text != "") {
		if err := s.survey.add(&s.notes, in.lines); err != nil {
			return err
		}
	}
	for i, v := range in.fields {
		s.near.find(v, &s.notes.Fields[i].Near)
	}
	s.findKept(in)
	// Rows are fetched only now, so that those which cannot match are never decoded.
	kept := *in
	if in.rows != nil {
		kept.rows = s.view.Rows(in.rows, s.kept)
	}
	if s.carries {
		if err := s.records.load(&kept); err != nil {
			return err
		}
	}
	for i, row := range s.kept {
		if s.value = append(s.value[:0], s.spellings.At(i)...); in.rows != nil {
			row = int32(i)
		}
		if s.carries {
			s.value = s.records.append(s.value, int(row))
		}
		s.weight += s.records.weigh(s.keptKeys.At(i), s.value)
		if err := s.put(s.hashes[i], s.keptKeys.At(i), s.value); err != nil {
			return err
		}
	}
	return s.listKeys(chunkBytes)
}

// findKept encodes the keys, and leaves out the rows that have no match and are not wanted without one.
func (s *joinSink) findKept(in *input) {
	s.keptKeys.Reset()
	s.spellings.Reset()
	keepsUnmatched, rows := s.rules.unmatched[s.Side], table.FirstRows(in.len)
	if s.Filter != nil && !keepsUnmatched {
		rows = s.Filter.passing(s.kept[:0], in.fields, &s.keys)
	}
	s.kept, s.hashes = s.kept[:0], s.hashes[:0]
	for _, row := range rows {
		start := len(s.keptKeys.Data)
		keys, spellings, hasNull := s.appendJoinKey(s.keptKeys.Data, s.spellings.Data, in, int(row))
		var hash uint64
		switch {
		case !hasNull:
			if hash = keyed.Hash(keys[start:]); s.ListKeys && s.listed < maxFilterKeys {
				s.keyHashes, s.listed = binary.LittleEndian.AppendUint64(s.keyHashes, filterHash(in.fields, int(row), &s.keys)), s.listed+1
			}
		case !keepsUnmatched:
			continue
		default:
			// The side's number keeps the key from matching a null of the other side.
			s.spread += keyed.Golden
			hash, keys = s.spread, append(keys, byte(s.Side))
		}
		s.keptKeys.End(keys)
		s.spellings.End(spellings)
		s.kept, s.hashes = append(s.kept, row), append(s.hashes, hash)
	}
}

func (s *joinSink) appendJoinKey(keys, spellings []byte, in *input, row int) (_, _ []byte, hasNull bool) {
	spelling := spellingWriter{texts: s.key[:0]}
	byValue := s.task.Step.Join.Numeric != nil && *s.task.Step.Join.Numeric
	for i, v := range in.fields {
		var class key.Class
		keys, class = s.keys.Append(keys, v, row, key.AsNumbers)
		s.notes.Fields[i].Classes |= class & key.Number
		if hasNull = hasNull || class == 0; class == key.NumericText && !byValue {
			spelling.add(i, s.keys.Text)
		}
	}
	s.key = spelling.texts
	return keys, spelling.append(spellings), hasNull
}

// listKeys writes the gathered hashes if they take at least so many bytes.
func (s *joinSink) listKeys(least int) error {
	if len(s.keyHashes) < least {
		return nil
	}
	defer func() { s.keyHashes = s.keyHashes[:0] }()
	return s.out.Append(keyHashBucket, s.keyHashes)
}

func (s *joinSink) finish() (int64, error) {
	if err := s.listKeys(1); err != nil {
		return 0, err
	}
	return s.hashedSink.finish()
}
