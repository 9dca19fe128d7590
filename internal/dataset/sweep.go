package dataset

import (
	"context"

	"dagjob.dev/dagjob/internal/dataset/commit"
)

// Sweep removes what a DAGJob staged under a save's path. See commit.Sweep.
func Sweep(ctx context.Context, savePath, uid string) error { return commit.Sweep(ctx, savePath, uid) }
