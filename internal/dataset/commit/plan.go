package commit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/storage"
)

// oldFiles describes the parts that are in the folder before a commit.
type oldFiles struct {
	d     destination
	parts listing
	// saved holds the parts that belong to an earlier result, and unfinished those that an abandoned
	// commit left. Any other part is foreign: no save is known to have written it.
	saved, unfinished map[string]bool
}

// findOldFiles lists the parts in the folder, and fails if this save may not replace what is there.
func (s Save) findOldFiles(ctx context.Context, d destination, current success) (old oldFiles, err error) {
	previous := current.result
	if current.id() == "" {
		if previous, _, err = readStored[result](ctx, d.fs, d.file(layout.AbandonedFile)); ignoreGone(err) != nil {
			return old, err
		}
	}
	if previous == nil {
		previous = &result{}
	}
	old.d = d
	if old.parts, err = d.listParts(ctx); err != nil {
		return old, err
	}
	old.saved, old.unfinished = old.present(previous.Files), old.present(previous.Unfinished)
	by := layout.FolderNames(s.Step.PartitionBy)
	switch {
	case !s.Step.Overwrite && (current.result != nil || len(old.saved) > 0):
		return old, fault.Finalf(fault.OutputExists, "%s already holds a result: set overwrite: true to replace it, or choose another path", d.root)
	case !s.Step.Overwrite && (current.id() != "" || len(old.parts) > len(old.unfinished)):
		return old, fault.Finalf(fault.OutputExists, "%s already holds a result, which no save is known to have written: remove it, or choose another path", d.root)
	case current.result == nil && current.file.Size > 0:
		return old, old.foreignFileError(layout.SuccessFile)
	case len(by) > 0 && len(old.saved) > 0 && !slices.Equal(by, previous.PartitionBy):
		return old, fault.Finalf(fault.OutputExists, "%s holds a result with partitionBy %v, and folders by %v beside it would mix the two: remove it, or choose another path", d.root, previous.PartitionBy, by)
	}
	return old, nil
}

// present returns those of the names that exist in the folder.
func (o oldFiles) present(names []string) map[string]bool {
	present := map[string]bool{}
	for _, name := range names {
		if _, ok := o.parts[name]; ok {
			present[name] = true
		}
	}
	return present
}

// refuseForeignParts fails if one of the folders holds a foreign part. A save must not delete data that it
// does not own, and if it left the part there, readers would take it for a part of the new result. The
// folder "" stands for all folders.
func (o oldFiles) refuseForeignParts(folders map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(o.parts)) {
		if !o.saved[name] && !o.unfinished[name] && (folders[storage.FolderOf(name)] || folders[""]) {
			return o.foreignFileError(name)
		}
	}
	return nil
}

func (o oldFiles) foreignFileError(name string) error {
	return fault.Finalf(fault.OutputExists, "%s is not known to be from a save, and overwrite removes only what a save wrote: remove it, or choose another path", o.d.path(name))
}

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
	if err := cmp.Or(checkFieldsSeen(manifests), checkSameMembers(manifests)); err != nil {
		return nil, err
	}
	j := &journal{Version: storedVersion, Previous: current.id(), Staging: s.stagingFolders(), Result: result{
		Version: storedVersion, UID: s.UID, Step: s.Step.Name, Fingerprint: s.fingerprint(),
		Commit: rand.Text(), PartitionBy: layout.FolderNames(s.Step.PartitionBy), Files: []string{},
	}}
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
	return j, j.planReplacement(old)
}

// planReplacement decides which old parts are removed and which stay in the result. A save without
// partitionBy replaces all of them. One with partitionBy replaces only the folders that it writes to.
func (j *journal) planReplacement(old oldFiles) error {
	// The key "" stands for all folders.
	replaced := map[string]bool{"": len(j.Result.PartitionBy) == 0}
	written := map[string]bool{}
	for _, move := range j.Moves {
		written[move.To], replaced[storage.FolderOf(move.To)] = true, true
		j.Result.Files = append(j.Result.Files, move.To)
	}
	if err := old.refuseForeignParts(replaced); err != nil {
		return err
	}
	for name := range old.parts {
		switch {
		case written[name]:
		case old.unfinished[name], old.saved[name] && (replaced[""] || replaced[storage.FolderOf(name)]):
			j.Removes = append(j.Removes, name)
		case old.saved[name]:
			j.Result.Files = append(j.Result.Files, name)
		}
	}
	slices.Sort(j.Removes)
	slices.Sort(j.Result.Files)
	if old.d.fs.Traits().IgnoresCase {
		return refuseCaseClash(foldersAbove(j.Result.Files))
	}
	return nil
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

// checkSameMembers fails if parts without a header have different columns. A reader could not notice the
// difference, and would mix the columns up.
func checkSameMembers(manifests []*manifest) error {
	var first []string
	for p, m := range manifests {
		switch {
		case first == nil:
			first = m.Members
		case m.Members != nil && !slices.Equal(m.Members, first):
			return fault.Finalf(fault.BadInput, "without a header all parts need the same columns, so list them in columns: partition %d has %.40q, and an earlier one %.40q", p, m.Members, first)
		}
	}
	return nil
}
