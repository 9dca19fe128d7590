package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

// A commit is decided by creating the claim, which holds its journal. Whoever finds a claim may
// carry it out, so it does not matter whether the owner is dead or slow.
// Any number of processes may therefore be at any step, for any time. That is safe because:
//
//  1. A look at the folder counts only if the claim is still in place afterwards.
//  2. Files, _SUCCESS last, arrive by renaming staged ones, which are gone before the claim is.
//  3. A removal names the version that it removes, and a name that is written is never removed.
//  4. A journal is void if _SUCCESS is not the one that it was planned against.
//
// In a bucket the second rule is weaker: a copy that has begun lands even if its source goes. So it
// names the version that it replaces. As not every server heeds that, and a later result may hold
// that version again, an owner is also left alone for as long as it makes progress.

const (
	// maxCommitPasses allows the four that a commit takes, and some for listings that lag.
	maxCommitPasses = 8
	// bucketPatience outlasts a request and its retries. To it comes the time that the largest file
	// takes to copy at slowCopyRate bytes a second.
	bucketPatience = 20 * time.Second
	slowCopyRate   = 20 << 20
	claimPoll      = 250 * time.Millisecond
)

// claim makes the staged files durable and tries to claim the folder. Losing the race is no error.
func (d destination) claim(ctx context.Context, j *journal) error {
	if err := storage.WriteFile(ctx, d.fs, d.path(j.stagedSuccess()), encodeStored(&j.Result)); err != nil {
		return err
	}
	staged := []string{j.stagedSuccess()}
	for _, move := range j.Moves {
		staged = append(staged, move.From)
	}
	if err := d.sync(ctx, append(staged, foldersAbove(staged)...)...); err != nil {
		return err
	}
	if err := d.fs.CreateNew(ctx, d.path(layout.ClaimFile), encodeStored(j)); !errors.Is(err, fs.ErrExist) {
		return unlessGone(err)
	}
	return nil
}

// settle carries out the claim, if there is one. It gives the result that it saw published.
// own names the commit that the caller has just planned, if any.
func (d destination) settle(ctx context.Context, own string) (*result, error) {
	j, claim, err := readStored[journal](ctx, d.fs, d.file(layout.ClaimFile))
	if errors.Is(err, errNotOurs) || err == nil && !j.valid() {
		return nil, fault.Finalf(fault.StorageError, "%s is damaged, so the commit that it records cannot be finished: remove the folder %s", claim.Path, d.root)
	}
	if err != nil {
		return nil, unlessGone(err)
	}
	c := &claimedCommit{destination: d, journal: j, claim: claim}
	if d.patience > 0 && j.Result.Commit != own {
		if err := c.awaitOwner(ctx); err != nil {
			return nil, err
		}
	}
	for range maxCommitPasses {
		state, err := c.inspect(ctx)
		if err != nil {
			return nil, err
		}
		switch {
		case state.success.id() == j.Result.Commit:
			return &j.Result, c.release(ctx, state)
		case !state.claimed:
			return nil, nil
		case state.lost, state.success.id() != "" && state.success.id() != j.Previous:
			return nil, c.abandon(ctx, state)
		case len(state.moves)+len(state.removes) > 0 || state.success.id() != "":
			err = c.rearrange(ctx, state)
		default:
			err = c.publish(ctx, state)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the files moved into %s do not show up there", d.root)
}

// commit is a claim being carried out.
type claimedCommit struct {
	destination
	*journal
	claim storage.File
}

// awaitOwner returns when the claim is released, or its staged files have stopped leaving.
func (c *claimedCommit) awaitOwner(ctx context.Context) error {
	var largest int64
	for _, move := range c.Moves {
		largest = max(largest, move.Size)
	}
	patience := c.patience + time.Duration(largest/slowCopyRate)*time.Second
	for left := -1; ; {
		staged, err := c.staged(ctx, c.Staging)
		if err != nil || len(staged) == left {
			return err
		}
		left = len(staged)
		for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
			if claim, err := c.stat(ctx, layout.ClaimFile); err != nil || claim != c.claim {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(claimPoll):
			}
		}
	}
}

// commitState is what is left to do.
type commitState struct {
	claimed       bool
	success       success
	stagedSuccess storage.File
	moves         []stagedFile
	removes       []storage.File
	parts         listing
	// lost means that a file is neither staged nor in place.
	lost bool
}

// inspect looks in the order that files travel, so that one on its way is seen at least once.
func (c *claimedCommit) inspect(ctx context.Context) (state commitState, err error) {
	staged, err := c.staged(ctx, c.Staging)
	if err != nil {
		return state, err
	}
	if state.parts, err = c.parts(ctx); err != nil {
		return state, err
	}
	if state.success, err = c.success(ctx); err != nil {
		return state, err
	}
	claim, err := c.stat(ctx, layout.ClaimFile)
	if err != nil {
		return state, err
	}
	state.claimed, state.stagedSuccess = claim == c.claim, staged[c.stagedSuccess()]
	state.lost = state.stagedSuccess.Path == ""
	begun := state.success.id() == ""
	for _, move := range c.Moves {
		if file, ok := staged[move.From]; ok && file.Size == move.Size {
			state.moves = append(state.moves, move)
		} else if file, ok := state.parts[move.To]; !begun || !ok || file.Size != move.Size || file.Version == move.Replaces {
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

// rearrange takes away the old _SUCCESS, and then replaces the old parts with the new.
func (c *claimedCommit) rearrange(ctx context.Context, state commitState) error {
	if state.success.id() != "" {
		if err := c.removeOld(ctx, state.success.file); err != nil {
			return err
		}
		// The next pass sees that it is really gone.
		return nil
	}
	if c.Previous != "" {
		if err := c.sync(ctx, ""); err != nil {
			return err
		}
	}
	// The moves first, so that a folder is never empty, and so never pruned, on its way.
	err := storage.ForEach(ctx, len(state.moves), storage.ParallelRequests, func(ctx context.Context, i int) error {
		move := state.moves[i]
		to := storage.File{Path: c.path(move.To), Version: state.parts[move.To].Version}
		return unlessGone(c.fs.Rename(ctx, storage.File{Path: c.path(move.From), Size: move.Size}, to))
	})
	if err != nil {
		return err
	}
	return storage.ForEach(ctx, len(state.removes), storage.ParallelRequests, func(ctx context.Context, i int) error {
		return c.removeOld(ctx, state.removes[i])
	})
}

// removeOld first checks that the commit is still unpublished: in a bucket, a later save of equal
// bytes has an equal version.
func (c *claimedCommit) removeOld(ctx context.Context, file storage.File) error {
	if pending, err := c.stat(ctx, c.stagedSuccess()); err != nil || pending.Path == "" {
		return err
	}
	return c.fs.Remove(ctx, file)
}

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
	return unlessGone(c.fs.Rename(ctx, state.stagedSuccess, c.file(layout.SuccessFile)))
}

// release clears up after a published commit, the claim last.
func (c *claimedCommit) release(ctx context.Context, state commitState) error {
	if !state.claimed {
		return nil
	}
	if err := c.sync(ctx, ""); err != nil {
		return err
	}
	if err := c.discard(ctx, c.Staging); err != nil {
		return err
	}
	// Beside the claim lie only the remains, and halves of claims whose writers died.
	litter, err := c.list(ctx, storage.Query{Folder: c.path(layout.WorkFolder), Flat: true})
	if err != nil {
		return err
	}
	delete(litter, layout.ClaimFile)
	for _, file := range litter {
		if err := c.fs.Remove(ctx, file); err != nil {
			return err
		}
	}
	return c.unclaim(ctx)
}

// abandon gives up a void or impossible commit. If that leaves no _SUCCESS, the remains say which
// files are a save's.
func (c *claimedCommit) abandon(ctx context.Context, state commitState) error {
	if err := c.fs.Remove(ctx, c.file(c.stagedSuccess())); err != nil {
		return err
	}
	if state.success.id() == "" {
		remains, moved := c.Result, map[string]bool{}
		remains.Broken = slices.Clone(c.Removes)
		for _, move := range c.Moves {
			remains.Broken, moved[move.To] = append(remains.Broken, move.To), true
		}
		remains.Files = slices.DeleteFunc(slices.Clone(remains.Files), func(name string) bool { return moved[name] })
		if err := storage.WriteFile(ctx, c.fs, c.path(layout.AbandonedFile), encodeStored(&remains)); unlessGone(err) != nil {
			return err
		}
		if err := c.sync(ctx, layout.AbandonedFile, layout.WorkFolder); err != nil {
			return err
		}
	}
	c.prune(c.Staging[0])
	return c.unclaim(ctx)
}

func (c *claimedCommit) unclaim(ctx context.Context) error {
	defer c.prune(layout.WorkFolder)
	return c.fs.Remove(ctx, c.claim)
}

// discard removes staging folders.
func (d destination) discard(ctx context.Context, folders []string) error {
	for _, folder := range folders {
		if err := d.fs.RemoveAll(ctx, d.path(folder)); err != nil {
			return err
		}
		d.prune(folder)
	}
	return nil
}
