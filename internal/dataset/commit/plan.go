package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/storage"
)

// maxFollowed bounds the earlier commits that a result lists.
const maxFollowed = maxCommitRounds

// plan returns the journal for a commit on top of the current _SUCCESS (step 1). It changes no file.
func (s Save) plan(ctx context.Context, d destination, current success, partitions int) (*journal, error) {
	old, err := s.findOldFiles(ctx, d, current)
	if err != nil {
		return nil, err
	}
	staged, err := d.listStaged(ctx, s.stagingFolders())
	if err != nil {
		return nil, err
	}
	manifests, err := newestManifests(ctx, d, staged, partitions)
	if err != nil {
		return nil, err
	}
	if err := checkFieldsSeen(manifests); err != nil {
		return nil, err
	}
	if s.Step.Format.Type == dag.Files {
		if old, err = s.oldFilesForFiles(ctx, d, current, manifests); err != nil {
			return nil, err
		}
	}
	j := &journal{Version: storedVersion, Previous: current.id(), Staging: s.stagingFolders(), Result: result{
		Version: storedVersion, UID: s.UID, Step: s.Step.Name, Fingerprint: s.fingerprint(),
		Commit: rand.Text(), PartitionBy: layout.FolderNames(s.Step.PartitionBy), Files: []string{},
	}}
	if previous := current.result; previous != nil {
		j.Result.Follows = slices.Concat(previous.Follows[max(len(previous.Follows)+1-maxFollowed, 0):], []string{previous.Commit})
	}
	for _, m := range manifests {
		for _, file := range m.Files {
			// The old file's version lets inspect tell it from the new one. That does not work where the
			// new file may get the same version.
			if was := old.parts[file.To].Version; was != staged[file.From].Version && !d.fs.Traits().VersionsFollowContent {
				file.Replaces = was
			}
			j.Moves = append(j.Moves, file)
		}
	}
	kept, err := j.planReplacement(old)
	if err != nil {
		return nil, err
	}
	j.Result.Schema, err = old.planSchema(ctx, manifests, kept)
	return j, err
}

// planReplacement decides which old files are removed, and returns those that stay, in order. A save without
// partitionBy replaces all of them. One with partitionBy replaces only the folders that it writes to.
func (j *journal) planReplacement(old oldFiles) (kept []string, err error) {
	written, folders := map[string]bool{}, map[string]bool{}
	for _, move := range j.Moves {
		written[move.To], folders[storage.FolderOf(move.To)] = true, true
		j.Result.Files = append(j.Result.Files, move.To)
	}
	replaced, kept, err := old.divide(folders)
	if err != nil {
		return nil, err
	}
	if err := old.refuseObstacles(j.Result.Files, replaced); err != nil {
		return nil, err
	}
	j.Removes = slices.DeleteFunc(replaced, func(name string) bool { return written[name] })
	for _, name := range kept {
		if old.saved[name] {
			j.Result.Files = append(j.Result.Files, name)
		}
	}
	slices.Sort(j.Result.Files)
	if old.d.fs.Traits().IgnoresCase {
		return kept, refuseCaseClash(foldersAbove(j.Result.Files))
	}
	return kept, nil
}

// refuseCaseClash fails if two folders differ only in letter case, because their parts would overwrite
// each other on a file system that ignores case.
func refuseCaseClash(folders []string) error {
	seen := map[string]string{}
	for _, folder := range folders {
		if other, clash := seen[strings.ToLower(folder)]; clash {
			return fault.Finalf(fault.BadInput, "the folders %s and %s differ only in letter case, which this file system ignores: make the values of partitionBy one case", other, folder)
		}
		seen[strings.ToLower(folder)] = folder
	}
	return nil
}

// newestManifests returns the manifest with the highest task id for each partition, because a higher id
// means a later attempt. It fails with ErrStagedFilesMissing unless all the listed files are staged whole.
func newestManifests(ctx context.Context, d destination, staged listing, partitions int) ([]*manifest, error) {
	files, tasks := make([]storage.File, partitions), make([]protocol.TaskID, partitions)
	for name, file := range staged {
		if p, task, ok := parseManifestName(storage.BaseName(name)); ok && p < partitions && task >= tasks[p] {
			files[p], tasks[p] = file, task
		}
	}
	manifests := make([]*manifest, partitions)
	return manifests, storage.ForEach(ctx, partitions, storage.ParallelRequests, func(ctx context.Context, p int) (err error) {
		missing := func() error {
			return fmt.Errorf("%w for partition %d in %s: all executors must share that volume", ErrStagedFilesMissing, p, d.path(layout.WorkFolder))
		}
		if files[p].Path == "" {
			return missing()
		}
		if manifests[p], _, err = readStored[manifest](ctx, d.fs, files[p]); isGone(err) || errors.Is(err, errUnrecognized) {
			return missing()
		} else if err != nil {
			return err
		}
		for _, file := range manifests[p].Files {
			if found, ok := staged[file.From]; !ok || found.Size != file.Size {
				return missing()
			}
		}
		return nil
	})
}

// checkFieldsSeen fails if the step names a field that no record in any partition had, because that is
// most likely a typing mistake. An input with no records passes.
func checkFieldsSeen(manifests []*manifest) error {
	var unseen []string
	first := true
	for _, m := range manifests {
		if m.Records == 0 {
			continue
		}
		if first {
			unseen, first = m.Unseen, false
		} else {
			unseen = slices.DeleteFunc(unseen, func(field string) bool { return !slices.Contains(m.Unseen, field) })
		}
	}
	if len(unseen) > 0 {
		return fault.Finalf(fault.BadInput, "no record has %s", strings.Join(unseen, " or "))
	}
	return nil
}
