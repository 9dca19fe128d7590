package transform

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"dagjob.dev/dagjob/internal/dag"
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
		pairs:     t.Pairs(),
		matched:   [2]bool{left: t == dag.JoinSemi},
		unmatched: [2]bool{t == dag.JoinLeft || t == dag.JoinFull || t == dag.JoinAnti, t == dag.JoinRight || t == dag.JoinFull},
	}
}

func (r *joinRules) everAlone(side int) bool { return r.matched[side] || r.unmatched[side] }

// joiner is the reduce side of a join. It holds the records of one side, and passes those of the
// other by them. A held record has a mark, which is set once it has had a match.
type joiner struct {
	*reducer
	joinRules
	output joinOutput
	// condition is nil when keys alone decide.
	condition     *joinCondition
	held, passing int

	// These describe the record that is passing.
	key, payload []byte
	spelling     spelling
	found        bool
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
	j := &joiner{reducer: r, joinRules: rulesOf(r.Step.Join.Type), held: heldSide(r.sides, r.layout)}
	j.passing, r.hot.fields = 1-j.held, len(r.Step.Key)
	err := j.checkKeys()
	if err == nil {
		err = j.prepareOutput()
	}
	if err == nil {
		err = j.byHashing(ctx)
	}
	if errors.Is(err, errTooHeavy) {
		r.entries, r.hot = 0, hotKeys{fields: r.hot.fields}
		if j.everAlone(j.held) && !j.everAlone(j.passing) {
			// A side that is never written alone needs no marks.
			j.held, j.passing = j.passing, j.held
		}
		err = j.byMerging(ctx)
	}
	if err != nil {
		return err
	}
	return j.output.flush()
}

// byHashing gives errTooHeavy, having written nothing, if the held side is over the limit.
func (j *joiner) byHashing(ctx context.Context) error {
	var table keyed.Lookup
	defer table.Close()
	room, spellings := cmp.Or(j.lookupWeight, maxLookupWeight), byte(0)
	err := j.read(ctx, j.held, func(key, value []byte) error {
		if room -= weigh(key, value); room < 0 {
			return errTooHeavy
		}
		spellings |= value[0]
		table.Add(key, value)
		return nil
	})
	if err != nil {
		return err
	}
	table.Seal()
	pass := func(key, value []byte, matches keyed.Matches) error {
		j.count(key)
		j.begin(key, value)
		// When all the held records of a key match alike and no pair is written, the first tells for all.
		alike := !j.pairs && j.condition == nil && (spellings|value[0])&oddSpelling == 0
		for matches.More() {
			held, mark := matches.Next()
			if alike && *mark != 0 || j.found && j.settled() {
				j.found = true
				break
			}
			if err := j.meet(held, mark); err != nil {
				return err
			}
		}
		return j.end()
	}
	err = j.readShare(ctx, j.passing, func(segment []byte) error { return table.Probe(segment, pass) })
	if err == nil {
		err = j.condition.flush()
	}
	if err != nil || !j.everAlone(j.held) {
		return err
	}
	return table.Each(j.writeHeld)
}

// settled reports whether one match is all that the passing record needs.
func (j *joiner) settled() bool { return !j.pairs && j.passing == left }

// begin, meet and end pass one record by the held ones of its key.
func (j *joiner) begin(key, value []byte) {
	j.key, j.found = key, false
	j.spelling, j.payload = splitSpelling(value)
}

func (j *joiner) meet(value []byte, mark *byte) error {
	var spellings [2]spelling
	var payloads [2][]byte
	spellings[j.passing], payloads[j.passing] = j.spelling, j.payload
	spellings[j.held], payloads[j.held] = splitSpelling(value)
	if (spellings[left].head|spellings[right].head)&oddSpelling != 0 {
		if match, err := j.spellingsMatch(j.key, spellings); !match {
			return err
		}
	}
	if j.condition != nil {
		return j.condition.add(payloads, mark)
	}
	if *mark, j.found = 1, true; j.pairs {
		return j.output.add(payloads)
	}
	return nil
}

func (j *joiner) end() error {
	if j.condition != nil {
		return j.condition.endRecord(j.payload)
	}
	return j.writeAlone(j.passing, j.payload, j.found)
}

func (j *joiner) writeHeld(value []byte, matched bool) error {
	_, payload := splitSpelling(value)
	return j.writeAlone(j.held, payload, matched)
}

// writeAlone writes a record without a partner, if this type of join does so.
func (j *joiner) writeAlone(side int, payload []byte, matched bool) error {
	if matched && !j.matched[side] || !matched && !j.unmatched[side] {
		return nil
	}
	var payloads [2][]byte
	payloads[side] = payload
	return j.output.add(payloads)
}

// byMerging sorts both sides together, each value behind a byte for its side. The sort is stable,
// so the held records of a key come before the passing ones.
func (j *joiner) byMerging(ctx context.Context) error {
	both, group := j.newSorter(j.Memory*3/4), keyGroup{joiner: j, records: j.newSorter(j.Memory / 4)}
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
	err := both.Each(group.add)
	if err == nil {
		err = group.endKey()
	}
	if err != nil {
		return err
	}
	return j.condition.flush()
}

// keyGroup joins the records of one key at a time.
type keyGroup struct {
	*joiner
	current []byte
	// records has the held ones under an empty key, so that it keeps their order and can spill.
	records *keyed.Sorter
	// marks has one for each of those if they may be written alone, and else one for all.
	marks []byte
	last  []byte
}

var errSettled = errors.New("the passing record has its match")

func (g *keyGroup) add(key, tagged []byte) error {
	if !bytes.Equal(key, g.current) {
		if err := g.endKey(); err != nil {
			return err
		}
		g.current = append(g.current[:0], key...)
	}
	value := tagged[1:]
	if int(tagged[0]) == g.held {
		return g.hold(value)
	}
	g.begin(key, value)
	if len(g.marks) > 0 {
		next := 0
		err := g.records.Each(func(_, held []byte) error {
			if next++; g.found && g.settled() {
				return errSettled
			}
			return g.meet(held, &g.marks[min(next, len(g.marks))-1])
		})
		if err != nil && !errors.Is(err, errSettled) {
			return err
		}
	}
	return g.end()
}

func (g *keyGroup) hold(value []byte) error {
	if !g.pairs && len(g.marks) > 0 && bytes.Equal(value, g.last) {
		return nil // It would decide nothing that the one before it does not.
	}
	if len(g.marks) == 0 || g.everAlone(g.held) {
		g.marks = append(g.marks, 0)
	}
	if !g.pairs {
		g.last = append(g.last[:0], value...)
	}
	return g.records.Add(nil, value)
}

func (g *keyGroup) endKey() (err error) {
	if len(g.marks) > 0 && g.everAlone(g.held) {
		next := 0
		if err = g.condition.flush(); err == nil {
			err = g.records.Each(func(_, value []byte) error {
				next++
				return g.writeHeld(value, g.marks[next-1] != 0)
			})
		}
	}
	g.records.Reset()
	g.marks = g.marks[:0]
	return err
}
