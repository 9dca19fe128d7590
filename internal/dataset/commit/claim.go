package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// maxCommitPasses bounds how often a process inspects the folder for one claim. A commit needs up to
	// four passes, one for each of steps 3 to 6. The others allow for listings that lag behind changes.
	maxCommitPasses = 8
	// bucketTakeoverDelay is how long an owner in a bucket may show no progress before another process
	// takes over. It is longer than a request takes, unless the bucket is unavailable.
	bucketTakeoverDelay = 20 * time.Second
	// slowCopyRate is in bytes a second. The time that the largest file takes to copy at this rate is
	// added to the takeover delay.
	slowCopyRate = 20 << 20
	// claimPoll is how often a waiting process checks whether the claim is still there.
	claimPoll = 250 * time.Millisecond
)

// tryClaim stages the new _SUCCESS, makes all staged files durable, and tries to create the claim. Losing
// the race for the claim is not an error: the caller goes on to finish whichever claim is there.
func (d destination) tryClaim(ctx context.Context, j *journal) error {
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
		return ignoreGone(err)
	}
	return nil
}

// finishClaimedCommit carries out the journal in the claim, whoever wrote it. It returns the journal's
// result if it saw that published, and nil if there is no claim, the commit was abandoned, or a later
// commit has replaced it. ownCommit is the id of the commit that the caller has just planned, or empty.
// The caller does not wait for the owner of that commit, because it is the owner.
func (d destination) finishClaimedCommit(ctx context.Context, ownCommit string) (*result, error) {
	j, claim, err := readStored[journal](ctx, d.fs, d.file(layout.ClaimFile))
	if errors.Is(err, errUnrecognized) || err == nil && !j.valid() {
		return nil, fault.Finalf(fault.StorageError, "%s is damaged, so the commit that it records cannot be finished: remove the folder %s", claim.Path, d.root)
	}
	if err != nil {
		return nil, ignoreGone(err)
	}
	c := &claimedCommit{destination: d, journal: j, claim: claim}
	if d.takeoverDelay > 0 && j.Result.Commit != ownCommit {
		if err := c.waitForOwner(ctx); err != nil {
			return nil, err
		}
	}
	for range maxCommitPasses {
		state, err := c.inspect(ctx)
		if err != nil {
			return nil, err
		}
		switch {
		// The result is published, so only the clean-up is left.
		case state.success.id() == j.Result.Commit:
			return &j.Result, c.cleanUp(ctx, state)
		// Another process has ended this commit, and the listing may show a later one (rule 1).
		case !state.claimed:
			return nil, nil
		// A staged file is missing, or the journal was planned against another _SUCCESS (rule 4).
		case state.lost, state.success.id() != "" && state.success.id() != j.Previous:
			return nil, c.abandon(ctx, state)
		case len(state.moves)+len(state.removes) > 0 || state.success.id() != "":
			err = c.replaceParts(ctx, state)
		default:
			err = c.publish(ctx, state)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the files moved into %s do not show up there", d.root)
}

// claimedCommit is a commit whose claim has been read, and which this process is carrying out.
type claimedCommit struct {
	destination
	*journal
	// claim is the version of the claim file that held the journal.
	claim storage.File
}

// waitForOwner returns when the claim is gone, or when the number of staged files has not changed for a
// whole takeover delay. An owner that is alive keeps moving files out of staging.
func (c *claimedCommit) waitForOwner(ctx context.Context) error {
	var largest int64
	for _, move := range c.Moves {
		largest = max(largest, move.Size)
	}
	takeoverDelay := c.takeoverDelay + time.Duration(largest/slowCopyRate)*time.Second
	for lastCount := -1; ; {
		staged, err := c.listStaged(ctx, c.Staging)
		if err != nil || len(staged) == lastCount {
			return err
		}
		lastCount = len(staged)
		for deadline := time.Now().Add(takeoverDelay); time.Now().Before(deadline); {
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
