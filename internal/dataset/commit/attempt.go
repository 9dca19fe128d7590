package commit

import (
	"context"
	"fmt"
	"io"
	"time"

	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/storage"
)

// abortTimeout bounds the clean-up after a cancelled task. The commit or a sweep removes what is left.
const abortTimeout = 5 * time.Second

// Attempt stages the files of one task. Their names hold the task's id, so several attempts at one
// partition do not disturb each other. An Attempt has at most one file open.
type Attempt struct {
	ctx context.Context
	d   destination
	// folder is the staging folder, and name is how the names of this attempt's files begin.
	folder, name string
	open         *openFile
	files        []stagedFile
	// offered is set once the manifest may be visible. From then on a commit may rely on the files, so
	// Abort leaves them.
	offered bool
}

// openFile measures a staged file while it is written.
type openFile struct {
	stagedFile
	writer storage.Writer
}

func (f *openFile) Write(p []byte) (int, error) {
	n, err := f.writer.Write(p)
	f.Size += int64(n)
	return n, err
}

// NewAttempt starts one task's attempt at a partition.
func (s Save) NewAttempt(ctx context.Context, partition int, task protocol.TaskID) (*Attempt, error) {
	d, err := openDestination(s.Step.Path)
	if err != nil {
		return nil, err
	}
	return &Attempt{ctx: ctx, d: d, folder: s.stagingFolders()[0], name: attemptName(partition, task)}, nil
}

// BeginFile starts a staged file, which the commit will move to the path to, relative to the save's
// folder. The writer has no buffer.
func (a *Attempt) BeginFile(to string) (io.Writer, error) {
	from := fmt.Sprintf("%s/%s.%d", a.folder, a.name, len(a.files))
	writer, err := a.d.fs.Create(a.ctx, a.d.path(from))
	if err != nil {
		return nil, err
	}
	a.open = &openFile{stagedFile{From: from, To: to}, writer}
	return a.open, nil
}

// EndFile completes the file that BeginFile started.
func (a *Attempt) EndFile() error {
	if err := a.open.writer.Commit(); err != nil {
		return err
	}
	a.files, a.open = append(a.files, a.open.stagedFile), nil
	return nil
}

// Bytes returns the total size of the completed files.
func (a *Attempt) Bytes() (total int64) {
	for _, file := range a.files {
		total += file.Size
	}
	return total
}

// Offer writes the manifest, which tells the commit that this attempt has staged its whole partition.
func (a *Attempt) Offer(contents Contents) error {
	a.offered = true
	path := a.d.path(fmt.Sprintf("%s/%s.json", a.folder, a.name))
	return storage.WriteFile(a.ctx, a.d.fs, path, encodeStored(&manifest{Version: storedVersion, Files: a.files, Contents: contents}))
}

// Abort removes what was staged. After Offer it does nothing.
func (a *Attempt) Abort() {
	if a.offered {
		return
	}
	if a.open != nil {
		a.open.writer.Abort()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(a.ctx), abortTimeout)
	defer cancel()
	_ = storage.ForEach(ctx, len(a.files), storage.ParallelRequests, func(ctx context.Context, i int) error {
		return a.d.fs.Remove(ctx, a.d.file(a.files[i].From))
	})
	a.d.prune(a.folder)
}
