package fileformat

import (
	"context"
	"io"

	"dagjob.dev/dagjob/internal/record"
)

// Output is the record stream that a reader writes to. It counts the records, and fails once the task
// is cancelled.
type Output struct {
	ctx     context.Context
	dst     io.Writer
	records int64
}

// NewOutput returns an Output that passes records on to dst.
func NewOutput(ctx context.Context, dst io.Writer) *Output { return &Output{ctx: ctx, dst: dst} }

func (o *Output) Write(batch []byte) (int, error) {
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := o.dst.Write(batch)
	if err == nil {
		o.records += int64(record.Count(batch))
	}
	return n, err
}

// Records returns the number of records that have been passed on.
func (o *Output) Records() int64 { return o.records }

// Projection returns the destination if it also accepts columns, and else nil.
func (o *Output) Projection() record.Projection {
	projection, _ := o.dst.(record.Projection)
	return projection
}

// CountProjected counts rows that a reader wrote straight to the Projection.
func (o *Output) CountProjected(rows int) error {
	if err := o.ctx.Err(); err != nil {
		return err
	}
	o.records += int64(rows)
	return nil
}
