package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/localuid"
	"dagjob.dev/dagjob/internal/storage"
)

// maxCommitRounds bounds how often a save starts over because another commit claimed the folder first.
const maxCommitRounds = 50

// ErrStagedFilesMissing means that a partition's staged files are gone or of no use, so its stage must be redone.
var ErrStagedFilesMissing = errors.New("staged files are missing")

// Save is one save step of one DAGJob.
type Save struct {
	Step *dag.Step
	UID  string
	// Ancestors are the UIDs of the DAGJobs that this one resumes.
	Ancestors []string
	// Fingerprint is the fingerprint of the save's RoleSave stage. Files that were staged under another
	// fingerprint are never committed.
	Fingerprint uint64
}

func (s Save) fingerprint() string { return fmt.Sprintf("%016x", s.Fingerprint) }

// stagingFolders returns the folder that this DAGJob stages in, followed by those of its ancestors, whose
// staged files it may also commit.
func (s Save) stagingFolders() []string {
	folders := []string{stagingFolder(s.UID, s.Fingerprint)}
	for _, uid := range s.Ancestors {
		folders = append(folders, stagingFolder(uid, s.Fingerprint))
	}
	return folders
}

// isOwnResult reports whether this save wrote the result, in this DAGJob or in one that it resumes.
func (s Save) isOwnResult(r *result) bool {
	return r != nil && r.Step == s.Step.Name && r.Fingerprint == s.fingerprint() &&
		(r.UID == s.UID || slices.Contains(s.Ancestors, r.UID))
}

// Preflight refuses a save that could not be committed, before any work is done for it.
// It first finishes any commit that it finds interrupted.
func (s Save) Preflight(ctx context.Context) error {
	d, err := openDestination(s.Step.Path)
	if err != nil {
		return err
	}
	return s.preflight(ctx, d)
}

func (s Save) preflight(ctx context.Context, d destination) error {
	if _, err := d.fs.Stat(ctx, d.root); err == nil {
		return fault.Finalf(fault.OutputExists, "%s is a file, and a save writes a folder: choose another path", d.root)
	}
	return s.retryBetweenCommits(ctx, d, func(current success) (bool, error) {
		old, err := s.findOldFiles(ctx, d, current)
		if err != nil {
			return false, err
		}
		if err := old.refuseEarly(); err != nil {
			return false, err
		}
		return true, d.probe(ctx, s.stagingFolders()[0])
	})
}

// Commit publishes what the writers of all partitions staged. It may be called again after a crash
// at any point, and by several processes at once.
func (s Save) Commit(ctx context.Context, partitions int) error {
	d, err := openDestination(s.Step.Path)
	if err != nil {
		return err
	}
	return s.commit(ctx, d, partitions)
}

func (s Save) commit(ctx context.Context, d destination, partitions int) error {
	var planned string
	err := s.retryBetweenCommits(ctx, d, func(current success) (bool, error) {
		// Another save has carried out the last round's commit, and has put its own on top.
		if current.result != nil && slices.Contains(current.result.Follows, planned) {
			return true, nil
		}
		j, err := s.plan(ctx, d, current, partitions)
		if misfit, ok := errors.AsType[*misfitError](err); ok {
			return false, cmp.Or(storage.WriteFile(ctx, d.fs, d.path(s.joinsFile()), misfit.result.Encode()), err)
		} else if err != nil {
			return false, err
		}
		planned = j.Result.Commit
		if err := d.tryClaim(ctx, j); err != nil {
			return false, err
		}
		published, err := d.finishClaimedCommit(ctx, j.Result.Commit)
		return s.isOwnResult(published), err
	})
	if err != nil {
		return err
	}
	// This commit has outdated any that a dead run had planned. Another user's files may refuse to go,
	// which is no reason to fail.
	for _, uid := range localuid.DeadIn(ctx, d.fs, d.path(layout.WorkFolder)) {
		_ = d.sweep(ctx, uid)
	}
	return d.removeStaging(ctx, s.stagingFolders())
}

// retryBetweenCommits finishes any commit that is under way, and then calls try with the current _SUCCESS.
// It repeats that until try reports that it is done, or this save's result is in place. If try fails after
// another commit has begun, the error may come from that commit's half-moved files, so try runs again.
func (s Save) retryBetweenCommits(ctx context.Context, d destination, try func(success) (done bool, err error)) error {
	for range maxCommitRounds {
		published, err := d.finishClaimedCommit(ctx, "")
		if err != nil || s.isOwnResult(published) {
			return err
		}
		current, err := d.readSuccess(ctx)
		if err != nil {
			return err
		}
		if s.isOwnResult(current.result) {
			// The process that published the result may have died before it removed the claim.
			_, err := d.finishClaimedCommit(ctx, "")
			return err
		}
		done, err := try(current)
		if err != nil && !d.otherCommitBegan(ctx, current) || err == nil && done {
			return err
		}
	}
	return fault.Errorf(fault.OutputExists, "other DAGJobs keep saving to %s", d.root)
}

// otherCommitBegan reports whether a commit has claimed the folder, or changed _SUCCESS, since current was
// read.
func (d destination) otherCommitBegan(ctx context.Context, current success) bool {
	if claim, err := d.stat(ctx, layout.ClaimFile); err == nil && claim.Path != "" {
		return true
	}
	now, err := d.readSuccess(ctx)
	return err == nil && now.id() != current.id()
}

// Sweep removes what a DAGJob staged under a save's path, after finishing any interrupted commit.
func Sweep(ctx context.Context, savePath, uid string) error {
	d, err := openDestination(savePath)
	if err != nil {
		return err
	}
	return d.sweep(ctx, uid)
}

func (d destination) sweep(ctx context.Context, uid string) error {
	if uid == "." || strings.Contains(uid, "/") || !fs.ValidPath(uid) {
		return fmt.Errorf("%q is not a UID", uid)
	}
	if _, err := d.fs.Stat(ctx, d.root); err == nil && d.fs.Traits().RealFolders {
		return nil // The path is a file. Preflight refused it, so nothing was staged.
	}
	if _, err := d.finishClaimedCommit(ctx, ""); err != nil {
		return err
	}
	return d.removeStaging(ctx, []string{layout.WorkFolder + "/" + uid})
}
