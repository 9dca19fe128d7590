package staging

import (
	"bytes"
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// textEncoder saves lines as they are, and rows as the lines that show them.
type textEncoder struct {
	parts  *parts
	by     []dag.Field
	picker *table.Picker
	// lines is the way to the only file, or with a partitionBy to rendered.
	lines    table.Stream
	rendered bytes.Buffer
	// sorted counts the records that went to folders.
	sorted int64
}

func newTextEncoder(step *dag.Step, p *parts) *textEncoder {
	p.keepEmpty = true
	p.open = func(dst io.Writer, _ uint64) (io.WriteCloser, error) {
		return fileformat.Pack(dst, step.Format.Compression), nil
	}
	e := &textEncoder{parts: p, by: step.PartitionBy, picker: table.NewPicker(step.PartitionBy), lines: table.AsLines(p)}
	if len(e.by) > 0 {
		e.lines = table.AsLines(&e.rendered)
	}
	return e
}

func (e *textEncoder) Write(batch []byte) (int, error) {
	if len(e.by) == 0 {
		return e.lines.Write(batch)
	}
	for rest := batch; len(rest) > 0; {
		lines, keys, after, err := e.picker.FromLines(rest)
		if err != nil {
			return 0, err
		}
		rest, e.sorted = after, e.sorted+int64(lines.Len)
		err = e.parts.add(lines.Len, keys, func(dst []byte, row int) []byte { return append(append(dst, lines.At(row)...), '\n') })
		if err != nil {
			return 0, err
		}
	}
	return len(batch), nil
}

func (e *textEncoder) WriteRows(batch *table.Batch) error {
	e.rendered.Reset()
	if err := e.lines.WriteRows(batch); err != nil || len(e.by) == 0 {
		return err
	}
	keys, err := e.picker.FromRows(batch)
	if err != nil {
		return err
	}
	e.sorted += int64(batch.Len)
	rest := e.rendered.Bytes()
	return e.parts.add(batch.Len, keys, func(dst []byte, _ int) []byte {
		var line []byte
		line, rest = record.Next(rest)
		return append(append(dst, line...), '\n')
	})
}

func (e *textEncoder) finish() (commit.Contents, error) {
	contents := commit.Contents{Records: e.sorted}
	for i, field := range e.by {
		if !e.picker.Seen[i] {
			contents.Unseen = append(contents.Unseen, field.String())
		}
	}
	return contents, nil
}
