package transform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

const (
	left  = 0
	right = 1
	// maxLookupWeight is the most of a side that a reducer joins by hashing; above it, it sorts and
	// merges. The two give different orders, so the choice must not follow Task.Memory. It covers
	// dag.BroadcastWeight, and the lighter side's part of a dag.PartitionWeight.
	maxLookupWeight = 10 << 20
	// lookupBytesPerWeight allows for the table's index and for arrays that grow by doubling.
	lookupBytesPerWeight = 2
)

// joinRules says what a type of join writes.
type joinRules struct {
	pairs bool
	// matched and unmatched say, by side, whether such a record is written alone.
	matched, unmatched [2]bool
}

func rulesOf(t dag.JoinType) joinRules {
	return joinRules{
		pairs:     t != dag.JoinSemi && t != dag.JoinAnti,
		matched:   [2]bool{left: t == dag.JoinSemi},
		unmatched: [2]bool{t == dag.JoinLeft || t == dag.JoinFull || t == dag.JoinAnti, t == dag.JoinRight || t == dag.JoinFull},
	}
}

func (r *joinRules) writesAlone(side int, matched bool) bool {
	if matched {
		return r.matched[side]
	}
	return r.unmatched[side]
}

// joinSink stores of each record what the output needs of it.
type joinSink struct {
	hashedSink
	rules joinRules
	side  int
	json  bool
	// spread stands in for the hash of keys with a null, which need not meet.
	spread  uint64
	scratch []byte
}

func newJoinSink(t *Task, side int, out block.Writer) *joinSink {
	s := &joinSink{
		hashedSink: newHashedSink(t, keyed.NewScatter(out, t.Memory, nil)),
		rules:      rulesOf(t.Step.Join.Type), side: side, json: ReadsJSON(t.Step), spread: uint64(t.Partition) << 32 * golden,
	}
	if side == right {
		s.codec.null = tagRightNull
	}
	return s
}

func (s *joinSink) add(rec []byte, values []record.Value) error {
	if !s.json && s.rules.pairs && s.rules.unmatched[1-s.side] {
		s.totals.Columns = max(s.totals.Columns, int32(record.Columns(rec)))
	}
	key := s.codec.encodeKey(values)
	hash := keyed.Hash(key)
	for i := range values {
		if values[i].IsNull() {
			if !s.rules.unmatched[s.side] {
				return nil
			}
			s.spread += golden
			hash = s.spread
			break
		}
	}
	switch {
	case s.side == right && !s.rules.pairs:
		rec = nil
	case s.side == right && !s.json:
		s.scratch = appendOtherColumns(s.scratch[:0], rec, s.task.Step.Join.RightKey)
		rec = s.scratch
	}
	return s.put(hash, key, rec)
}

// appendOtherColumns appends each column that is not in the key, after a tab.
func appendOtherColumns(dst, rec []byte, key []dag.Field) []byte {
	for column, start := 1, 0; start <= len(rec); column++ {
		end := record.ColumnEnd(rec, start)
		if !slices.Contains(key, dag.Field{Column: column}) {
			dst = append(append(dst, '\t'), rec[start:end]...)
		}
		start = end + 1
	}
	return dst
}

// joiner is the reduce side of a join. It holds the records of one side, and passes those of the
// other by them.
type joiner struct {
	*reducer
	joinRules
	format        joinFormat
	held, passing int
}

var errTooHeavy = errors.New("too heavy to join by hashing")

// JoinMemory is the most bytes that a join's reducer holds whatever Task.Memory says.
func JoinMemory(sides []Side, layout dag.LegLayout) int64 {
	return lookupBytesPerWeight * min(sides[heldSide(sides, layout)].Summary.Totals.Weight, maxLookupWeight)
}

func heldSide(sides []Side, layout dag.LegLayout) int {
	if layout.Streamed == right || layout.Streamed == dag.NoSide && sides[left].Summary.Totals.Weight < sides[right].Summary.Totals.Weight {
		return left
	}
	return right
}

func (r *reducer) join(ctx context.Context) error {
	j := &joiner{reducer: r, joinRules: rulesOf(r.Step.Join.Type), format: newJoinFormat(r.Step, r.sides), held: heldSide(r.sides, r.layout)}
	j.passing = 1 - j.held
	if err := j.byHashing(ctx); !errors.Is(err, errTooHeavy) {
		return err
	}
	r.entries, r.hot = 0, hotKeys{}
	if !j.pairs {
		j.held, j.passing = right, left
	}
	return j.byMerging(ctx)
}

// byHashing gives errTooHeavy, having written nothing, if the held side is over the limit.
func (j *joiner) byHashing(ctx context.Context) error {
	var table keyed.Lookup
	defer table.Close()
	room := cmp.Or(j.lookupWeight, maxLookupWeight)
	err := j.read(ctx, j.held, func(key, value []byte) error {
		if room -= weigh(key, value); room < 0 {
			return errTooHeavy
		}
		table.Add(key, value)
		return nil
	})
	if err != nil {
		return err
	}
	table.Seal()
	err = j.readShare(ctx, j.passing, func(segment []byte) error { return table.Probe(segment, j.pass) })
	if err != nil || !j.matched[j.held] && !j.unmatched[j.held] {
		return err
	}
	return table.Each(func(key, value []byte, found bool) error { return j.writeAlone(j.held, key, value, found) })
}

func (j *joiner) pass(key, value []byte, matches keyed.Matches) error {
	j.count(key)
	if !j.pairs || !matches.More() {
		return j.writeAlone(j.passing, key, value, matches.More())
	}
	for matches.More() {
		if err := j.writePair(matches.Next(), value); err != nil {
			return err
		}
	}
	return nil
}

// byMerging sorts both sides together, each value behind a byte for its side. The sort is stable,
// so the held records of a key come before the passing ones.
func (j *joiner) byMerging(ctx context.Context) error {
	both, group := j.newSorter(j.Memory*3/4, nil), keyGroup{joiner: j, records: j.newSorter(j.Memory/4, nil)}
	defer both.Close()
	defer group.records.Close()
	var tagged []byte
	for _, side := range [...]int{j.held, j.passing} {
		err := j.read(ctx, side, func(key, value []byte) error {
			tagged = append(append(tagged[:0], byte(side)), value...)
			return both.Add(key, tagged)
		})
		if err != nil {
			return err
		}
	}
	if err := both.Each(group.add); err != nil {
		return err
	}
	return group.end()
}

// keyGroup joins the records of one key at a time.
type keyGroup struct {
	*joiner
	key []byte
	// records has the held ones under an empty key, so that it keeps their order and can spill.
	records       *keyed.Sorter
	holds, passed bool
}

func (g *keyGroup) add(key, tagged []byte) error {
	if !bytes.Equal(key, g.key) {
		if err := g.end(); err != nil {
			return err
		}
		g.key = append(g.key[:0], key...)
	}
	side, value := int(tagged[0]), tagged[1:]
	if side == g.held {
		if g.holds = true; !g.pairs {
			return nil
		}
		return g.records.Add(nil, value)
	}
	if g.passed = true; !g.pairs || !g.holds {
		return g.writeAlone(side, key, value, g.holds)
	}
	return g.records.Each(func(_, held []byte) error { return g.writePair(held, value) })
}

func (g *keyGroup) end() (err error) {
	if g.holds && !g.passed && g.unmatched[g.held] {
		err = g.records.Each(func(_, value []byte) error { return g.writeAlone(g.held, g.key, value, false) })
	}
	g.records.Reset()
	g.holds, g.passed = false, false
	return err
}

func (j *joiner) writePair(held, passing []byte) error {
	if j.held == right {
		held, passing = passing, held
	}
	line, err := j.format.appendPair(j.out.Begin(), held, passing)
	if err != nil {
		return err
	}
	return j.out.End(line)
}

// writeAlone writes a record without a partner, if this type of join does so.
func (j *joiner) writeAlone(side int, key, value []byte, matched bool) error {
	if !j.writesAlone(side, matched) {
		return nil
	}
	if !j.pairs {
		return j.out.Add(value)
	}
	line, err := j.format.appendUnmatched(j.out.Begin(), side, key, value)
	if err != nil {
		return err
	}
	return j.out.End(line)
}
