package storage

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// ParallelRequests is how many small operations a caller should run at once. It hides the latency of
// a bucket or a network volume, and lets a disk merge syncs.
const ParallelRequests = 32

// ForEach runs do for each index below count, up to limit at once, and stops at the first error.
func ForEach(ctx context.Context, count, limit int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < count && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
