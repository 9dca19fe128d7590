package localuid

import (
	"context"

	"dagjob.dev/dagjob/internal/storage"
)

// DeadIn returns the names of a folder's subfolders that are the UIDs of dead runs. The clean-up that it
// serves must not fail a run, so after an error it returns what it has seen.
func DeadIn(ctx context.Context, fsys storage.FS, folder string) (uids []string) {
	_ = fsys.Walk(ctx, storage.Query{Folder: folder, ByFolder: true, Want: func(name string, isFolder bool) bool {
		if isFolder && IsDead(name) {
			uids = append(uids, name)
		}
		return false
	}}, nil)
	return uids
}
