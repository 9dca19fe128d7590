// Package commit publishes the files that the tasks of a save step have staged.
//
// The goal is that a folder which has a _SUCCESS holds all the parts that _SUCCESS lists, even though
// processes crash, pause or race, and no file system can replace many files in one operation.
// Package layout lists the files that are named here.
//
// # Steps
//
// Each task writes its parts into a staging folder, and then a manifest that lists them (Attempt).
// When all partitions are staged, Save.Commit does this:
//
//  1. It plans. It picks the newest manifest of each partition, checks that the files already in the
//     folder may be replaced (oldfiles.go) and that the new parts fit those that stay (schema.go), and
//     lists the moves and removals in a journal (plan.go).
//  2. It stages the new _SUCCESS, and creates the claim file, whose content is the journal. Only one
//     process can create that file. The commit is decided at this moment, and the process that
//     created the claim is its owner (claim.go).
//  3. It removes the old _SUCCESS.
//  4. It moves the staged parts into place, and removes the old parts that the journal lists.
//  5. It moves the new _SUCCESS into place, which publishes the result.
//  6. It removes the staging folders, and the claim last.
//
// Steps 3 to 6 (apply.go) need nothing but the journal. Every process that finds a claim carries them
// out before it does its own work, so nobody has to know whether the owner is dead or only slow.
// If a staged file is lost, the commit is abandoned. If the old _SUCCESS is gone by then, a file lists
// the parts that may have been left, so that a later save knows that it may remove them.
//
// # Why processes cannot harm each other
//
// Any number of processes may be at any step, and may pause there for any time. Four rules make that safe:
//
//  1. A process changes parts only if the claim was still in place after it listed the folder.
//     Otherwise the listing might show the files of a later commit.
//  2. Parts and _SUCCESS arrive only by renaming staged files, and the staged files of a published
//     commit are removed before its claim is. A process that resumes late has nothing left to rename.
//  3. A removal names the version that it removes, so it misses a file that a later commit wrote.
//     A journal never removes the name of a part that it also writes.
//  4. A journal records which _SUCCESS it was planned against. If another one is in place, a different
//     commit came between the plan and the claim, and the journal is abandoned.
//
// Rule 2 is weaker in a bucket, where a rename is a copy, and a copy that has begun completes even if its
// source is removed. Each copy therefore names the version that it expects to replace. Not every server
// checks that, and a later result may have the same version again. So in a bucket a process also waits,
// and takes over a commit only when its owner has stopped making progress.
package commit
