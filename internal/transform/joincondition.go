package transform

import (
	"fmt"

	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// joinCondition applies join.where. It gathers pairs with equal keys, and judges a batch at a time.
type joinCondition struct {
	*joiner
	where *expr.Evaluator
	// candidates holds the gathered pairs, and marks the mark of each one's held record.
	candidates *pairRows
	marks      []*byte
	view       table.View

	// waiting has the payloads of the passing records whose pairs have all been gathered, and ends
	// where each one's pairs end. carried says that the first of them, or the record that is still
	// passing, had a match in an earlier batch.
	waiting keyed.List
	ends    []int32
	carried bool
}

func newJoinCondition(j *joiner, layout *pairLayout) (*joinCondition, error) {
	c := &joinCondition{joiner: j}
	c.candidates = newPairRows(layout, c.judge)
	if j.sides[left].Summary.Totals.Records == 0 || j.sides[right].Summary.Totals.Records == 0 {
		// There is no pair to judge, and lines that never came have no columns to name.
		c.candidates.written = true
		return c, nil
	}
	where, err := expr.Parse(j.Step.Join.Where)
	if err == nil {
		c.where, err = where.Bind(layout.schema)
	}
	if err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	return c, nil
}

func (c *joinCondition) add(payloads [2][]byte, mark *byte) error {
	c.marks = append(c.marks, mark)
	return c.candidates.add(payloads)
}

// endRecord follows the pairs of a passing record.
func (c *joinCondition) endRecord(payload []byte) error {
	if !c.everAlone(c.passing) {
		return nil
	}
	c.waiting.Add(payload)
	if c.ends = append(c.ends, int32(len(c.marks))); len(c.ends) < table.BatchRows && len(c.waiting.Data) < table.BatchBytes {
		return nil
	}
	return c.flush()
}

// flush judges what has been gathered. It does nothing on a nil condition.
func (c *joinCondition) flush() error {
	switch {
	case c == nil:
		return nil
	case len(c.marks) == 0:
		return c.writeWaiting(nil)
	default:
		return c.candidates.flush()
	}
}

func (c *joinCondition) judge(pairs *table.Batch) error {
	matches, err := c.where.Select(pairs)
	if err != nil {
		return fmt.Errorf("where: %w", err)
	}
	for _, pair := range matches {
		*c.marks[pair] = 1
	}
	if c.marks = c.marks[:0]; c.pairs && len(matches) > 0 {
		if err := c.writeRows(c.view.Rows(pairs, matches)); err != nil {
			return err
		}
	}
	return c.writeWaiting(matches)
}

func (c *joinCondition) writeWaiting(matches []int32) error {
	for i, end := range c.ends {
		for len(matches) > 0 && matches[0] < end {
			matches, c.carried = matches[1:], true
		}
		if err := c.writeAlone(c.passing, c.waiting.At(i), c.carried); err != nil {
			return err
		}
		c.carried = false
	}
	c.carried = c.carried || len(matches) > 0
	c.ends = c.ends[:0]
	c.waiting.Reset()
	return nil
}
