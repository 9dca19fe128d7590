package commit

import (
	"context"
	"slices"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/storage"
)

// commitState is what one inspection of the folder found, and so which steps are left.
type commitState struct {
	// claimed is true if this commit's claim was still in place at the end of the inspection.
	claimed       bool
	success       success
	stagedSuccess storage.File
	// moves and removes hold the journal's entries that have not been carried out yet.
	moves   []stagedFile
	removes []storage.File
	parts   listing
	// lost is true if one of the new files is neither staged nor in place.
	lost bool
}

// inspect compares the folder with the journal. It lists the staging folders before the parts, so that a
// file which another process moves meanwhile is seen in at least one of the two. It checks the claim last
// (rule 1).
func (c *claimedCommit) inspect(ctx context.Context) (state commitState, err error) {
	staged, err := c.listStaged(ctx, c.Staging)
	if err != nil {
		return state, err
	}
	if state.parts, err = c.listParts(ctx, append(targets(c.Moves), c.Removes...)); err != nil {
		return state, err
	}
	if state.success, err = c.readSuccess(ctx); err != nil {
		return state, err
	}
	claim, err := c.stat(ctx, layout.ClaimFile)
	if err != nil {
		return state, err
	}
	state.claimed, state.stagedSuccess = claim == c.claim, staged[c.stagedSuccess()]
	state.lost = state.stagedSuccess.Path == ""
	// Parts move only after the old _SUCCESS is removed. Until then, a file at a target is an old one.
	oldSuccessRemoved := state.success.id() == ""
	for _, move := range c.Moves {
		if file, ok := staged[move.From]; ok && file.Size == move.Size {
			state.moves = append(state.moves, move)
		} else if file, ok := state.parts[move.To]; !oldSuccessRemoved || !ok || file.Size != move.Size || file.Version == move.Replaces {
			state.lost = true
		}
	}
	for _, name := range c.Removes {
		if file, ok := state.parts[name]; ok {
			state.removes = append(state.removes, file)
		}
	}
	return state, nil
}

// replaceParts removes the old _SUCCESS if it is still there (step 3). Otherwise it replaces the old parts
// with the new ones (step 4).
func (c *claimedCommit) replaceParts(ctx context.Context, state commitState) error {
	if state.success.id() != "" {
		if err := c.removeOld(ctx, state.success.file); err != nil {
			return err
		}
		// No part moves until the next inspection has confirmed that the old _SUCCESS is gone.
		return nil
	}
	// The removal must be durable first, or a power cut could leave the old _SUCCESS beside new parts.
	if c.Previous != "" {
		if err := c.sync(ctx, ""); err != nil {
			return err
		}
	}
	// Files are moved in before old ones are removed. A folder that gets new parts is then never empty, so
	// no other process prunes it.
	err := storage.ForEach(ctx, len(state.moves), storage.ParallelRequests, func(ctx context.Context, i int) error {
		move := state.moves[i]
		to := storage.File{Path: c.path(move.To), Version: state.parts[move.To].Version}
		return ignoreGone(c.fs.Rename(ctx, storage.File{Path: c.path(move.From), Size: move.Size}, to))
	})
	if err != nil {
		return err
	}
	return storage.ForEach(ctx, len(state.removes), storage.ParallelRequests, func(ctx context.Context, i int) error {
		return c.removeOld(ctx, state.removes[i])
	})
}

// removeOld removes a file of the old result, but only while the new _SUCCESS is still staged. The version
// alone is not enough in a bucket, where a later save of the same bytes has the same version.
func (c *claimedCommit) removeOld(ctx context.Context, file storage.File) error {
	if pending, err := c.stat(ctx, c.stagedSuccess()); err != nil || pending.Path == "" {
		return err
	}
	return c.fs.Remove(ctx, file)
}

// publish removes the folders that became empty, makes the moves and removals durable, and then moves the
// new _SUCCESS into place (step 5).
func (c *claimedCommit) publish(ctx context.Context, state commitState) error {
	changed := slices.Clone(c.Removes)
	for _, folder := range foldersAbove(c.Removes)[1:] {
		c.prune(folder[:len(folder)-1])
	}
	for _, move := range c.Moves {
		changed = append(changed, move.To)
	}
	if err := c.sync(ctx, foldersAbove(changed)...); err != nil {
		return err
	}
	return ignoreGone(c.fs.Rename(ctx, state.stagedSuccess, c.file(layout.SuccessFile)))
}

// cleanUp removes the working files of a published commit (step 6). The claim goes last, so that after a
// crash the next process finds it and completes the clean-up.
func (c *claimedCommit) cleanUp(ctx context.Context, state commitState) error {
	if !state.claimed {
		return nil
	}
	if err := c.sync(ctx, ""); err != nil {
		return err
	}
	if err := c.removeStaging(ctx, c.Staging); err != nil {
		return err
	}
	// Two other kinds of file can lie directly in the work folder: the record of an abandoned commit,
	// which the new _SUCCESS supersedes, and temporary files of processes that died while creating a
	// claim.
	obsolete, err := c.list(ctx, storage.Query{Folder: c.path(layout.WorkFolder), Flat: true})
	if err != nil {
		return err
	}
	delete(obsolete, layout.ClaimFile)
	for _, file := range obsolete {
		if err := c.fs.Remove(ctx, file); err != nil {
			return err
		}
	}
	return c.removeClaim(ctx)
}

// abandon gives up a commit that is outdated or has lost a file. It first removes the staged _SUCCESS, so
// that no other process can publish it. If the folder has no _SUCCESS, old and new parts may be mixed.
// abandon then records their names, so that a later save can tell them from files that no save wrote.
func (c *claimedCommit) abandon(ctx context.Context, state commitState) error {
	if err := c.fs.Remove(ctx, c.file(c.stagedSuccess())); err != nil {
		return err
	}
	if state.success.id() == "" {
		abandoned, moved := c.Result, map[string]bool{}
		abandoned.Unfinished = slices.Clone(c.Removes)
		for _, move := range c.Moves {
			abandoned.Unfinished, moved[move.To] = append(abandoned.Unfinished, move.To), true
		}
		abandoned.Files = slices.DeleteFunc(slices.Clone(abandoned.Files), func(name string) bool { return moved[name] })
		if err := storage.WriteFile(ctx, c.fs, c.path(layout.AbandonedFile), encodeStored(&abandoned)); ignoreGone(err) != nil {
			return err
		}
		if err := c.sync(ctx, layout.AbandonedFile, layout.WorkFolder); err != nil {
			return err
		}
	}
	c.prune(c.Staging[0])
	return c.removeClaim(ctx)
}

func (c *claimedCommit) removeClaim(ctx context.Context) error {
	defer c.prune(layout.WorkFolder)
	return c.fs.Remove(ctx, c.claim)
}

// removeStaging removes staging folders with their files, and the folders above them that become empty.
func (d destination) removeStaging(ctx context.Context, folders []string) error {
	for _, folder := range folders {
		if err := d.fs.RemoveAll(ctx, d.path(folder)); err != nil {
			return err
		}
		d.prune(folder)
	}
	return nil
}
