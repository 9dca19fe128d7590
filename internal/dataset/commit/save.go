// Package commit publishes the files that the tasks of a save step have staged.
package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
)

// maxCommitRounds bounds how often a save starts over because another commit got in first.
const maxCommitRounds = 50

// ErrStagedFilesMissing means that a partition's staged files are gone, so its stage must be redone.
var ErrStagedFilesMissing = errors.New("staged files are missing")

// Save is one save step of one DAGJob.
type Save struct {
	Step *dag.Step
	UID  string
	// Ancestors are the UIDs of the DAGJobs that this one resumes.
	Ancestors []string
	// Fingerprint is that of the RoleSave stage.
	Fingerprint uint64
}

func (s Save) fingerprint() string { return fmt.Sprintf("%016x", s.Fingerprint) }

func (s Save) staging() []string {
	folders := []string{stagingFolder(s.UID, s.Fingerprint)}
	for _, uid := range s.Ancestors {
		folders = append(folders, stagingFolder(uid, s.Fingerprint))
	}
	return folders
}

// wrote reports whether a result is this save's own.
func (s Save) wrote(r *result) bool {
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
	return s.whenSettled(ctx, d, func(current success) (bool, error) {
		old, err := s.survey(ctx, d, current)
		if err != nil {
			return false, err
		}
		if len(s.Step.PartitionBy) == 0 {
			if err := old.refuseStrangers(map[string]bool{"": true}); err != nil {
				return false, err
			}
		}
		probe := s.staging()[0] + "/" + rand.Text() + ".probe"
		defer d.prune(s.staging()[0])
		if err := d.fs.CreateNew(ctx, d.path(probe), nil); err != nil && !errors.Is(err, fs.ErrExist) {
			return false, fmt.Errorf("cannot save to %s: %w", d.root, err)
		}
		return true, d.fs.Remove(ctx, d.file(probe))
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
	err := s.whenSettled(ctx, d, func(current success) (bool, error) {
		j, err := s.plan(ctx, d, current, partitions)
		if err != nil {
			return false, err
		}
		if err := d.claim(ctx, j); err != nil {
			return false, err
		}
		published, err := d.settle(ctx, j.Result.Commit)
		return s.wrote(published), err
	})
	if err != nil {
		return err
	}
	return d.discard(ctx, s.staging())
}

// whenSettled calls try with no commit under way, until it is done or this save's result is in place.
func (s Save) whenSettled(ctx context.Context, d destination, try func(success) (done bool, err error)) error {
	for range maxCommitRounds {
		published, err := d.settle(ctx, "")
		if err != nil || s.wrote(published) {
			return err
		}
		current, err := d.success(ctx)
		if err != nil {
			return err
		}
		if s.wrote(current.result) {
			// Whoever published it may not have lived to release the claim.
			_, err := d.settle(ctx, "")
			return err
		}
		done, err := try(current)
		if err != nil && !d.movedOn(ctx, current) || err == nil && done {
			return err
		}
	}
	return fault.Errorf(fault.OutputExists, "other DAGJobs keep saving to %s", d.root)
}

// movedOn reports whether another commit began after current was read, so that what was seen since
// may have been its unfinished work.
func (d destination) movedOn(ctx context.Context, current success) bool {
	if claim, err := d.stat(ctx, layout.ClaimFile); err == nil && claim.Path != "" {
		return true
	}
	now, err := d.success(ctx)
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
		return nil // A file, which Preflight refused.
	}
	if _, err := d.settle(ctx, ""); err != nil {
		return err
	}
	return d.discard(ctx, []string{layout.WorkFolder + "/" + uid})
}
