package transform

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
)

// joinOutput writes a join's records.
type joinOutput interface {
	// add takes the left and the right payload. That of a missing side is empty.
	add(payloads [2][]byte) error
	flush() error
}

func (j *joiner) prepareOutput() error {
	hasCondition := j.Step.Join.Where.Text != ""
	if j.pairs && !hasCondition && !j.notes[left].Rows && !j.notes[right].Rows && fieldsOf(j.Step, left).hasColumn() {
		j.output = newLinePairs(j.reducer)
		return nil
	}
	if !j.pairs {
		records, err := j.newRecordOutput()
		if j.output = (leftRecords{records}); err != nil || !hasCondition {
			return err
		}
	}
	layout, err := newPairLayout(j)
	if err != nil {
		return err
	}
	if j.pairs {
		j.output = newPairRows(layout, j.writeRows)
	}
	if hasCondition {
		j.condition, err = newJoinCondition(j, layout)
	}
	return err
}

// leftRecords is the output of Semi and Anti.
type leftRecords struct{ *recordOutput }

func (o leftRecords) add(payloads [2][]byte) error { return o.recordOutput.add(nil, payloads[left]) }

// linePairs writes what pairRows would for two sides of tab-separated lines, without splitting them.
type linePairs struct {
	step *dag.Step
	out  *record.Batcher
	// columns counts those of each side's widest line, and ragged says that some have fewer.
	columns [2]int
	ragged  [2]bool
	// rightKeys says, by column from 0, which of the right side's are in the key.
	rightKeys    []bool
	lastRightKey int
	rightKey     *record.Extractor
}

func newLinePairs(r *reducer) *linePairs {
	o := &linePairs{step: r.Step, out: record.NewBatcher(r), columns: [2]int{r.notes[left].Columns, r.notes[right].Columns}}
	o.ragged, o.rightKey = [2]bool{r.notes[left].Ragged, r.notes[right].Ragged}, record.NewExtractor(r.Step.Join.RightKey)
	for i, field := range r.Step.Key {
		o.columns[left], o.lastRightKey = max(o.columns[left], field.Column), max(o.lastRightKey, r.Step.Join.RightKey[i].Column-1)
	}
	for column := range o.columns[right] {
		o.rightKeys = append(o.rightKeys, slices.Contains(r.Step.Join.RightKey, dag.Field{Column: column + 1}))
	}
	return o
}

func (o *linePairs) add(payloads [2][]byte) error {
	line, rest := o.out.Begin(), payloads[right][min(len(payloads[right]), 1):]
	if len(payloads[left]) == 0 {
		line = o.appendKeyAsLeft(line, rest)
	} else if line = append(line, payloads[left][1:]...); o.ragged[left] {
		for range o.columns[left] - record.Columns(payloads[left]) {
			line = append(line, '\t')
		}
	}
	for column, inKey := range o.rightKeys {
		if column == o.lastRightKey+1 && !o.ragged[right] && len(payloads[right]) > 0 {
			return o.out.End(append(append(line, '\t'), rest...))
		}
		end := record.ColumnEnd(rest, 0)
		if !inKey {
			line = append(append(line, '\t'), rest[:end]...)
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return o.out.End(line)
}

// appendKeyAsLeft writes a left side of nulls, but for the key of the right line.
func (o *linePairs) appendKeyAsLeft(line, rightLine []byte) []byte {
	key, _ := o.rightKey.Extract(rightLine) // Only paths can fail.
	for column := 1; column <= o.columns[left]; column++ {
		if column > 1 {
			line = append(line, '\t')
		}
		if i := slices.Index(o.step.Key, dag.Field{Column: column}); i >= 0 {
			line = append(line, key[i].Raw...)
		}
	}
	return line
}

func (o *linePairs) flush() error { return o.out.Flush() }
