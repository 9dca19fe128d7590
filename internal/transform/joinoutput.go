package transform

import (
	"bytes"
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
	// columns counts those of each side's widest line.
	columns [2]int
	// rightKeys says, by column from 0, which of the right side's are in the key.
	rightKeys []bool
	cells     [][]byte
}

func newLinePairs(r *reducer) *linePairs {
	o := &linePairs{step: r.Step, out: record.NewBatcher(r), columns: [2]int{r.notes[left].Columns, r.notes[right].Columns}}
	for _, field := range r.Step.Key {
		o.columns[left] = max(o.columns[left], field.Column)
	}
	for column := range o.columns[right] {
		o.rightKeys = append(o.rightKeys, slices.Contains(r.Step.Join.RightKey, dag.Field{Column: column + 1}))
	}
	return o
}

func (o *linePairs) add(payloads [2][]byte) error {
	line, rest := o.out.Begin(), bytes.TrimPrefix(payloads[right], []byte{lineMark})
	o.cells = o.cells[:0]
	for range o.rightKeys {
		end := record.ColumnEnd(rest, 0)
		o.cells, rest = append(o.cells, rest[:end]), rest[min(end+1, len(rest)):]
	}
	if len(payloads[left]) == 0 {
		line = o.appendKeyAsLeft(line)
	} else {
		line = append(line, payloads[left][1:]...)
		for range o.columns[left] - record.Columns(payloads[left]) {
			line = append(line, '\t')
		}
	}
	for column, cell := range o.cells {
		if !o.rightKeys[column] {
			line = append(append(line, '\t'), cell...)
		}
	}
	return o.out.End(line)
}

// appendKeyAsLeft writes a left side of nulls, but for the right side's key.
func (o *linePairs) appendKeyAsLeft(line []byte) []byte {
	for column := 1; column <= o.columns[left]; column++ {
		if column > 1 {
			line = append(line, '\t')
		}
		if i := slices.Index(o.step.Key, dag.Field{Column: column}); i >= 0 {
			line = append(line, o.cells[o.step.Join.RightKey[i].Column-1]...)
		}
	}
	return line
}

func (o *linePairs) flush() error { return o.out.Flush() }
