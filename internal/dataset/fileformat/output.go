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
