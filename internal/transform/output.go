package transform

import (
	"slices"

	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// rowOutput gathers a reducer's rows into batches. Where they end depends on the rows alone.
type rowOutput struct {
	*table.Builder
	bytes   int
	write   func(*table.Batch) error
	written bool
}

func (r *reducer) newRowOutput(schema *table.Schema) *rowOutput {
	return &rowOutput{Builder: table.NewBuilder(schema), write: r.writeRows}
}

func (r *reducer) writeRows(batch *table.Batch) error {
	if err := r.Canceled(); err != nil {
		return err
	}
	return r.out.WriteRows(batch)
}

// Write stops a reducer that writes much for what it reads, once its task is cancelled.
func (r *reducer) Write(lines []byte) (int, error) {
	if err := r.Canceled(); err != nil {
		return 0, err
	}
	return r.out.Write(lines)
}

// endRow follows the values of a row, which were made from so many bytes.
func (o *rowOutput) endRow(bytes int) error {
	o.Len++
	if o.bytes += bytes; o.Len < table.BatchRows && o.bytes < table.BatchBytes {
		return nil
	}
	return o.flush()
}

// flush writes an empty batch only if there has been none, so that the schema is known.
func (o *rowOutput) flush() error {
	if o.Len == 0 && o.written {
		return nil
	}
	defer o.Reset()
	o.bytes, o.written = 0, true
	return o.write(o.Batch())
}

// recordOutput passes records on unchanged: as rows if they all are rows, and else as lines.
type recordOutput struct {
	unpacker *unpacker
	lines    *record.Batcher
	rows     *rowOutput
}

func (r *reducer) newRecordOutput() (*recordOutput, error) {
	n := r.notes[left]
	named := slices.ContainsFunc(n.Records, func(s *table.Schema) bool { return !s.Positional })
	if n.Lines || len(n.Records) == 0 || named && n.Positional {
		return &recordOutput{unpacker: newUnpacker(&table.Schema{}, n.Records), lines: record.NewBatcher(r)}, nil
	}
	schema, err := uniteSchemas(n.Records)
	if err != nil {
		return nil, err
	}
	return &recordOutput{unpacker: newUnpacker(schema, n.Records), rows: r.newRowOutput(schema)}, nil
}

// add writes an entry's record. A line that is its own key has no payload.
func (o *recordOutput) add(key, payload []byte) error {
	switch {
	case o.rows != nil:
		if err := o.unpacker.read(o.rows.Vectors, payload); err != nil {
			return err
		}
		return o.rows.endRow(len(payload))
	case len(payload) == 0:
		return o.lines.Add(key)
	case payload[0] == lineMark:
		return o.lines.Add(payload[1:])
	}
	source, err := o.unpacker.decode(payload)
	if err != nil {
		return err
	}
	return o.lines.End(source.renderer.Append(o.lines.Begin(), source.row.Vectors, 0))
}

func (o *recordOutput) flush() error {
	if o.rows != nil {
		return o.rows.flush()
	}
	return o.lines.Flush()
}
