package commit_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

var errCrash = errors.New("crash")

// hookedFS asks a hook before every operation, which an error then replaces.
type hookedFS struct {
	storage.FS
	hook func(operation string) error
}

func hooked[T any](h hookedFS, operation string, do func() (T, error)) (result T, err error) {
	if err := h.hook(operation); err != nil {
		return result, err
	}
	return do()
}

func (h hookedFS) do(operation string, do func() error) error {
	_, err := hooked(h, operation, func() (struct{}, error) { return struct{}{}, do() })
	return err
}

func (h hookedFS) Stat(ctx context.Context, path string) (storage.File, error) {
	return hooked(h, "stat "+path, func() (storage.File, error) { return h.FS.Stat(ctx, path) })
}

func (h hookedFS) Open(ctx context.Context, file storage.File) (storage.Reader, error) {
	return hooked(h, "open "+file.Path, func() (storage.Reader, error) { return h.FS.Open(ctx, file) })
}

func (h hookedFS) Create(ctx context.Context, path string) (storage.Writer, error) {
	return hooked(h, "create "+path, func() (storage.Writer, error) { return h.FS.Create(ctx, path) })
}

func (h hookedFS) Walk(ctx context.Context, query storage.Query, visit func(storage.File) error) error {
	return h.do("walk "+query.Folder, func() error { return h.FS.Walk(ctx, query, visit) })
}

func (h hookedFS) CreateNew(ctx context.Context, path string, data []byte) error {
	return h.do("create "+path, func() error { return h.FS.CreateNew(ctx, path, data) })
}

// copying makes the end of each copy one step, as it is on a server.
var copying sync.Mutex

// Rename takes the steps that it takes in a bucket, where a copy that has begun no longer needs its source.
func (h hookedFS) Rename(ctx context.Context, from, to storage.File) error {
	data, _, err := storage.ReadFile(ctx, h, storage.File{Path: from.Path})
	if err != nil {
		return err
	}
	err = h.do("copy "+to.Path, func() error {
		copying.Lock()
		defer copying.Unlock()
		if now, err := h.FS.Stat(ctx, to.Path); now.Version != to.Version {
			return cmp.Or(err, storage.ErrChanged)
		}
		return storage.WriteFile(ctx, h.FS, to.Path, data)
	})
	if err != nil {
		return err
	}
	return h.Remove(ctx, storage.File{Path: from.Path})
}

// Sync is only noted: these tests cut no power.
func (h hookedFS) Sync(_ context.Context, path string) error { return h.hook("sync " + path) }

func (h hookedFS) Remove(ctx context.Context, file storage.File) error {
	return h.do("remove "+file.Path, func() error { return h.FS.Remove(ctx, file) })
}

func (h hookedFS) RemoveAll(ctx context.Context, folder string) error {
	return h.do("remove "+folder, func() error { return h.FS.RemoveAll(ctx, folder) })
}

func (h hookedFS) Prune(folder, keep string) {
	if h.hook("prune "+folder) == nil {
		h.FS.Prune(folder, keep)
	}
}

// overwriteCase is an old result of three parts, about to be overwritten by A's two.
type overwriteCase struct {
	*testing.T
	root string
	a    Save
}

var (
	oldParts   = map[string]string{"part-00000": "o0\n", "part-00001": "o1\n", "part-00002": "o2\n"}
	partsOfA   = map[string]string{"part-00000": "a0\n", "part-00001": "a1\n"}
	laterParts = map[string]string{"part-00000": "b0\n", "part-00001": "b1\n", "part-00002": "o2\n"}
)

func newOverwriteCase(t *testing.T, root string) overwriteCase {
	s := overwriteCase{t, root, NewSave(root, "A", true)}
	s.saveAs("old", "o0\n", "o1\n", "o2\n")
	Stage(t, s.a, "a0\n", "a1\n")
	return s
}

// commit runs a commit with a hook before each storage operation.
func (s overwriteCase) commit(save Save, partitions int, hook func(string) error) error {
	return save.CommitOn(s.Context(), hookedFS{FSOf(s, s.root), hook}, partitions)
}

func (s overwriteCase) sweep() {
	Must(s, commit.SweepOn(s.Context(), hookedFS{FSOf(s, s.root), noHook}, s.root, "A", 0))
}

func noHook(string) error { return nil }

func (s overwriteCase) saveAs(uid string, partitions ...string) {
	s.Helper()
	save := NewSave(s.root, uid, true)
	Stage(s, save, partitions...)
	Must(s, s.commit(save, len(partitions), noHook))
}

func (s overwriteCase) saveLater() { s.saveAs("B", "b0\n", "b1\n", "o2\n") }

// checkSuccessMatchesParts checks that, if there is a _SUCCESS, the folder holds exactly its parts.
func (s overwriteCase) checkSuccessMatchesParts() {
	s.Helper()
	files, parts := Tree(s, s.root), map[string]string{}
	for name, content := range files {
		if strings.HasPrefix(name, layout.PartPrefix) {
			parts[name] = content
		}
	}
	for uid, want := range map[string]map[string]string{"old": oldParts, "A": partsOfA, "B": laterParts} {
		if strings.Contains(files[layout.SuccessFile], `"uid":"`+uid+`"`) {
			Same(s, parts, want)
			return
		}
	}
	if files[layout.ClaimFile] == "" {
		s.Fatalf("there is neither a result nor a claim to make one: %q", files)
	}
}

// atEveryStep runs a case for each storage operation of a commit, until it says that it ran out.
func atEveryStep(t *testing.T, base string, stride int, run func(s overwriteCase, step int32) (reached bool)) {
	step := int32(1)
	for ; run(newOverwriteCase(t, fmt.Sprintf("%s/%d", base, step)), step); step += int32(stride) {
	}
	if step < 30 {
		t.Fatalf("only %d steps were tried", step)
	}
}

func TestCrashAtEveryStep(t *testing.T) { testCrashes(t, t.TempDir(), 1) }

func testCrashes(t *testing.T, base string, stride int) {
	for name, recovery := range map[string]func(overwriteCase){
		"retry": func(s overwriteCase) {
			Must(s, s.commit(s.a, 2, noHook))
			WantResult(s, s.root, "A", partsOfA)
		},
		"later": func(s overwriteCase) {
			s.saveLater()
			s.sweep()
			WantResult(s, s.root, "B", laterParts)
		},
		"sweep": func(s overwriteCase) {
			files := Tree(s, s.root)
			s.sweep()
			if files[layout.ClaimFile] == "" && strings.Contains(files[layout.SuccessFile], `"old"`) {
				WantResult(s, s.root, "old", oldParts)
			} else {
				WantResult(s, s.root, "A", partsOfA)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, base+"/"+name, stride, func(s overwriteCase, step int32) bool {
				var count atomic.Int32
				_ = s.commit(s.a, 2, func(string) error {
					if count.Add(1) >= step {
						return errCrash
					}
					return nil
				})
				s.checkSuccessMatchesParts()
				recovery(s)
				return count.Load() >= step
			})
		})
	}
}

func TestPauseAtEveryStep(t *testing.T) { testPauses(t, t.TempDir(), 1) }

// testPauses pauses a commit before an operation, lets other commits run, and then resumes it.
func testPauses(t *testing.T, base string, stride int) {
	for name, c := range map[string]struct {
		meanwhile func(overwriteCase)
		uid       string
		parts     map[string]string
	}{
		"retried": {func(s overwriteCase) { Must(s, s.commit(s.a, 2, noHook)) }, "A", partsOfA},
		"overwritten": {func(s overwriteCase) {
			Must(s, s.commit(s.a, 2, noHook))
			s.saveLater()
		}, "B", laterParts},
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, base+"/"+name, stride, func(s overwriteCase, step int32) bool {
				var count atomic.Int32
				paused, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
				go func() {
					done <- s.commit(s.a, 2, func(string) error {
						n := count.Add(1)
						if n == step {
							close(paused)
						}
						if n >= step {
							<-resume
						}
						return nil
					})
				}()
				select {
				case err := <-done:
					Must(s, err)
					return false
				case <-paused:
				}
				c.meanwhile(s)
				close(resume)
				if err := <-done; err != nil && (c.uid == "A" || !errors.Is(err, commit.ErrStagedFilesMissing)) {
					s.Fatalf("step %d: %v", step, err)
				}
				s.sweep()
				WantResult(s, s.root, c.uid, c.parts)
				return true
			})
		})
	}
}

func TestRacingSaves(t *testing.T) { testRaces(t, t.TempDir(), 20) }

func testRaces(t *testing.T, base string, rounds int) {
	for round := range rounds {
		root, overwrite := fmt.Sprintf("%s/%d", base, round), round%2 == 0
		// Each DAGJob commits twice at once, and has one more part than the one before.
		errs, parts := make([]error, 6), map[string]map[string]string{}
		var racers sync.WaitGroup
		start := make(chan struct{})
		for job := range 3 {
			s := NewSave(root, fmt.Sprint("job", job), overwrite)
			parts[s.UID] = map[string]string{}
			for p := range job + 1 {
				Must(t, StageOne(t.Context(), s, p, 1, s.UID+"\n"))
				parts[s.UID][layout.PartName(p)] = s.UID + "\n"
			}
			for twin := range 2 {
				racers.Go(func() {
					<-start
					errs[2*job+twin] = s.Commit(t.Context(), job+1)
				})
			}
		}
		close(start)
		racers.Wait()
		var published struct{ UID string }
		if json.Unmarshal([]byte(Tree(t, root)[layout.SuccessFile]), &published) != nil {
			t.Fatalf("no result: %v", errs)
		}
		winner := published.UID
		for i, err := range errs {
			switch uid := fmt.Sprint("job", i/2); {
			case !overwrite && uid != winner:
				WantFinal(t, err, fault.OutputExists)
			case uid == winner || !errors.Is(err, commit.ErrStagedFilesMissing):
				Must(t, err)
			}
		}
		for uid := range parts {
			Must(t, commit.Sweep(t.Context(), root, uid))
		}
		WantResult(t, root, winner, parts[winner])
	}
}

func TestAnOwnerIsTakenOverOnlyOnceItStandsStill(t *testing.T) {
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := newOverwriteCase(t, root)
		_ = s.commit(s.a, 2, func(operation string) error {
			if strings.HasPrefix(operation, "copy ") {
				return errCrash
			}
			return nil
		})
		// The owner moves one more file, and then makes no further progress.
		time.AfterFunc(commit.BucketTakeoverDelay/2, func() { _ = os.Rename(root+"/"+s.a.StagingFolder()+"/0-100.0", root+"/part-00000") })
		start := time.Now()
		Must(t, commit.SweepOn(t.Context(), hookedFS{FSOf(t, root), noHook}, root, "A", commit.BucketTakeoverDelay))
		Same(t, time.Since(start), 2*commit.BucketTakeoverDelay)
		WantResult(t, root, "A", partsOfA)
	})
}

func TestStagedFileLostMidCommit(t *testing.T) {
	s := newOverwriteCase(t, t.TempDir())
	var lose sync.Once
	err := s.commit(s.a, 2, func(operation string) error {
		if strings.HasPrefix(operation, "open ") && strings.HasSuffix(operation, ".0") {
			lose.Do(func() { _ = os.Remove(s.root + "/" + s.a.StagingFolder() + "/1-101.0") })
		}
		return nil
	})
	if !errors.Is(err, commit.ErrStagedFilesMissing) || Tree(t, s.root)[layout.SuccessFile] != "" {
		t.Fatalf("got %v and %q", err, Tree(t, s.root))
	}
	if _, err := TryRead(t.Context(), ReadStep(s.root, dag.Format{}, 0)); err == nil || !strings.Contains(err.Error(), "has not finished") {
		t.Fatalf("reading the mixed parts gave %v", err)
	}
	MustSave(t, s.a, "a0\n", "a1\n")
	WantResult(t, s.root, "A", partsOfA)
}

func TestCommitSyncsBeforeItRelies(t *testing.T) {
	s := newOverwriteCase(t, t.TempDir())
	var mutex sync.Mutex
	var log []string
	Must(t, s.commit(s.a, 2, func(operation string) error {
		mutex.Lock()
		defer mutex.Unlock()
		log = append(log, strings.Replace(operation, s.root, "", 1))
		return nil
	}))
	staging := "/" + s.a.StagingFolder()
	for _, order := range [][]string{
		{"sync " + staging + "/0-100.0", "create /" + layout.ClaimFile},
		{"sync " + staging + "/", "create /" + layout.ClaimFile},
		{"remove /_SUCCESS", "sync /", "copy /part-00000", "remove /part-00002", "sync /", "copy /_SUCCESS", "sync /", "remove /" + layout.ClaimFile},
	} {
		rest := order
		for _, operation := range log {
			if len(rest) > 0 && operation == rest[0] {
				rest = rest[1:]
			}
		}
		if len(rest) > 0 {
			t.Fatalf("%q is not in the order %q:\n%s", rest[0], order, strings.Join(log, "\n"))
		}
	}
}
