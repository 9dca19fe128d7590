package arrowipc

import (
	"bytes"
	"errors"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// batchCells bounds the memory of a batch of very wide lines.
const batchCells = 64 * table.BatchRows

// lineTable sees all of a partition's lines, and then turns them into rows. JSON objects give a column for
// each field, and any other lines one for each tab-separated column.
type lineTable struct {
	objects shape
	// sawObject and sawText say what lines have come, apart from blank ones. width is the most columns of a line.
	sawObject, sawText bool
	width              int

	schema      *table.Schema
	rowsPerCall int
	texts       *table.Builder
	raw, parsed table.Vector
	batch       table.Batch
}

func (l *lineTable) observe(lines []byte) error {
	for len(lines) > 0 {
		var line []byte
		line, lines = record.Next(lines)
		if err := l.observeLine(line); err != nil {
			if _, blamed := errors.AsType[*record.Error](err); blamed {
				return err
			}
			return &record.Error{Err: err, Record: line}
		}
	}
	return nil
}

func (l *lineTable) observeLine(line []byte) error {
	switch start := bytes.TrimLeft(line, " \r"); {
	case len(start) > 0 && start[0] == '{':
		err := l.objects.addObject(line, 0)
		if err != nil && l.sawObject {
			return err
		}
		l.sawObject, l.sawText = err == nil, l.sawText || err != nil
	case !record.Blank(line):
		l.sawText = true
	}
	if !l.sawObject {
		l.width = max(l.width, record.Columns(line), 1)
	}
	switch {
	case l.sawObject && l.sawText:
		return fault.Finalf(fault.BadInput, "some records are JSON objects and others are not, so they have no columns in common")
	case max(l.width, len(l.objects.parts)) > table.MaxColumns:
		return fault.Finalf(fault.LimitExceeded, "the records have more than the limit of %d columns", table.MaxColumns)
	}
	return nil
}

func (l *lineTable) settle() {
	if l.sawObject {
		l.schema = &table.Schema{Columns: l.objects.resolveMembers()}
	} else {
		l.schema = &table.Schema{Columns: make([]table.Column, l.width), Positional: true}
		for i := range l.schema.Columns {
			l.schema.Columns[i].Type.Kind = table.Text
		}
		l.texts = table.NewBuilder(l.schema)
	}
	l.rowsPerCall = min(table.BatchRows, 1+batchCells/(1+countMembers(l.schema.Columns)))
}

func countMembers(columns []table.Column) (count int) {
	for _, column := range columns {
		count += 1 + countMembers(column.Type.Members)
	}
	return count
}

// rows takes some lines from the start of those given. The batch is valid as long as they are, and until the next call.
func (l *lineTable) rows(lines []byte) (_ *table.Batch, rest []byte, err error) {
	if l.schema == nil {
		l.settle()
	}
	if !l.sawObject {
		rest = l.splitAtTabs(lines)
		return l.texts.Batch(), rest, nil
	}
	l.raw.Reset(table.Type{Kind: table.JSON})
	for len(lines) > 0 && l.raw.Len < l.rowsPerCall {
		var line []byte
		if line, lines = record.Next(lines); !record.Blank(line) {
			l.raw.AppendBytes(bytes.TrimSpace(line))
		}
	}
	if l.parsed.Reset(table.Type{}); len(l.schema.Columns) > 0 {
		err = cast.To(&l.parsed, &l.raw, table.Type{Kind: table.Struct, Members: l.schema.Columns})
	}
	l.batch.Set(l.schema, l.raw.Len, l.parsed.Children, nil)
	return &l.batch, lines, err
}

// splitAtTabs gives nulls for the columns that a line lacks.
func (l *lineTable) splitAtTabs(lines []byte) (rest []byte) {
	for l.texts.Reset(); len(lines) > 0 && l.texts.Len < l.rowsPerCall; l.texts.Len++ {
		var line, cell []byte
		line, lines = record.Next(lines)
		more := true
		for _, v := range l.texts.Vectors {
			if !more {
				v.AppendNull()
				continue
			}
			cell, line, more = bytes.Cut(line, []byte{'\t'})
			v.AppendBytes(cell)
		}
	}
	return lines
}
