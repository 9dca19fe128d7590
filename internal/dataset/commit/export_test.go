package commit

import (
	"context"
	"time"

	"dagjob.dev/dagjob/internal/storage"
)

const BucketTakeoverDelay = bucketTakeoverDelay

type StagedFile = stagedFile

func (s Save) StagingFolder() string { return s.stagingFolders()[0] }

// CommitOn is Commit on the given file system. It takes over another process's commit at once.
func (s Save) CommitOn(ctx context.Context, fsys storage.FS, partitions int) error {
	return s.commit(ctx, destination{fs: fsys, root: s.Step.Path}, partitions)
}

// SweepOn is Sweep on the given file system.
func SweepOn(ctx context.Context, fsys storage.FS, root, uid string, takeoverDelay time.Duration) error {
	return destination{fs: fsys, root: root, takeoverDelay: takeoverDelay}.sweep(ctx, uid)
}

// ReadManifest returns the files that a manifest lists.
func ReadManifest(ctx context.Context, fsys storage.FS, path string) ([]StagedFile, error) {
	m, _, err := readStored[manifest](ctx, fsys, storage.File{Path: path})
	if err != nil {
		return nil, err
	}
	return m.Files, nil
}
