package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"dagjob.dev/dagjob/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantAdvice(t *testing.T, err error, final bool, advice string) {
	t.Helper()
	var failure *fault.Error
	if !errors.As(err, &failure) || failure.Final != final || !strings.Contains(err.Error(), advice) {
		t.Fatalf("got %v, want a fault with Final %t that mentions %q", err, final, advice)
	}
}

// place is a folder under test.
type place struct {
	*testing.T
	FS
	root string
}

func (p place) put(name, content string) File {
	p.Helper()
	must(p.T, WriteFile(p.Context(), p.FS, Join(p.root, name), []byte(content)))
	file, err := p.Stat(p.Context(), Join(p.root, name))
	must(p.T, err)
	return file
}

func (p place) wantNames(query Query, want ...string) {
	p.Helper()
	var names []string
	query.Folder = p.root
	must(p.T, p.Walk(p.Context(), query, func(file File) error {
		names = append(names, Relative(p.root, file.Path))
		return nil
	}))
	if slices.Sort(names); !slices.Equal(names, want) {
		p.Fatalf("got %q, want %q", names, want)
	}
}

func TestLocal(t *testing.T) { testContract(t, t.TempDir()) }

func testContract(t *testing.T, root string) {
	fsys, err := For(root)
	must(t, err)
	for name, test := range map[string]func(place){
		"pinned": testPinnedReads, "large": testLargeFile, "new": testCreateNew, "walk": testWalk, "moves": testRenameAndRemove,
	} {
		t.Run(name, func(t *testing.T) { test(place{t, fsys, Join(root, name)}) })
	}
}

func testPinnedReads(p place) {
	file := p.put("a b+c%é", "0123456789")
	reader, err := p.Open(p.Context(), file)
	must(p.T, err)
	defer func() { _ = reader.Close() }()
	for want, section := range map[string]io.ReadCloser{"0": reader.Section(0, 1), "789": reader.Section(7, 99), "": reader.Section(10, 1)} {
		if got, err := io.ReadAll(section); err != nil || string(got) != want {
			p.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
	if n, err := reader.ReadAt(make([]byte, 4), 8); n != 2 || !errors.Is(err, io.EOF) {
		p.Fatalf("a read across the end gave %d and %v", n, err)
	}
	p.put("a b+c%é", "another content")
	_, _, err = ReadFile(p.Context(), p.FS, file)
	wantError(p.T, err, ErrChanged)
	_, _, err = ReadFile(p.Context(), p.FS, File{Path: Join(p.root, "missing")})
	wantError(p.T, err, fs.ErrNotExist)
}

func testLargeFile(p place) {
	content := make([]byte, 2*firstPartBytes+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, name := range []string{"aborted", "kept"} {
		w, err := p.Create(p.Context(), Join(p.root, name))
		must(p.T, err)
		for chunk := range slices.Chunk(content, 1_000_003) {
			_, err := w.Write(chunk)
			must(p.T, err)
		}
		_, err = p.Stat(p.Context(), Join(p.root, name))
		wantError(p.T, err, fs.ErrNotExist)
		if name == "kept" {
			must(p.T, w.Commit())
		}
		w.Abort()
	}
	must(p.T, p.Rename(p.Context(), File{Path: Join(p.root, "kept"), Size: int64(len(content))}, File{Path: Join(p.root, "moved")}))
	p.wantNames(Query{}, "moved")
	got, _, err := ReadFile(p.Context(), p.FS, File{Path: Join(p.root, "moved")})
	if err != nil || !bytes.Equal(got, content) {
		p.Fatalf("read back %d other bytes: %v", len(got), err)
	}
}

func testCreateNew(p place) {
	var racers sync.WaitGroup
	var winners, winner atomic.Int32
	for i := range int32(8) {
		racers.Go(func() {
			if err := p.CreateNew(p.Context(), Join(p.root, "claim"), fmt.Append(nil, i)); err == nil {
				winners.Add(1)
				winner.Store(i)
			} else if !errors.Is(err, fs.ErrExist) {
				p.Error(err)
			}
		})
	}
	racers.Wait()
	got, _, err := ReadFile(p.Context(), p.FS, File{Path: Join(p.root, "claim")})
	if err != nil || winners.Load() != 1 || string(got) != fmt.Sprint(winner.Load()) {
		p.Fatalf("%d won, the last being %d, and the file holds %q: %v", winners.Load(), winner.Load(), got, err)
	}
	p.wantNames(Query{}, "claim")
}

func testWalk(p place) {
	p.wantNames(Query{})
	for _, name := range []string{"a", "ab/c", "b/d/e"} {
		p.put(name, "")
	}
	p.wantNames(Query{}, "a", "ab/c", "b/d/e")
	p.wantNames(Query{Flat: true}, "a")
	p.wantNames(Query{ByFolder: true}, "a", "ab/c", "b/d/e")
	p.wantNames(Query{Prefix: "a"}, "a", "ab/c")
	p.wantNames(Query{Want: func(relative string, folder bool) bool { return !folder || relative != "b/d" }}, "a", "ab/c")
}

func testRenameAndRemove(p place) {
	ctx := p.Context()
	stale, from := p.put("to", "old"), p.put("from", "newer")
	must(p.T, p.Rename(ctx, from, stale))
	wantError(p.T, p.Rename(ctx, from, stale), fs.ErrNotExist)
	if p.Traits().RenameCopies {
		late := p.put("late", "late")
		for _, seen := range []File{stale, {Path: stale.Path}} {
			wantError(p.T, p.Rename(ctx, late, seen), ErrChanged)
		}
		must(p.T, p.Remove(ctx, late))
	}
	must(p.T, p.Remove(ctx, stale))
	p.wantNames(Query{}, "to")
	current, err := p.Stat(ctx, stale.Path)
	must(p.T, err)
	for range 2 {
		must(p.T, p.Remove(ctx, current))
	}
	p.put("x/y/z", "")
	p.put("xy", "")
	for range 2 {
		must(p.T, p.RemoveAll(ctx, Join(p.root, "x")))
	}
	p.wantNames(Query{}, "xy")
}

func TestUmaskAloneLimitsModes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	p := place{t, local{}, t.TempDir()}
	p.put("folder/file", "")
	for name, want := range map[string]fs.FileMode{"folder": 0o775, "folder/file": 0o664} {
		info, err := os.Stat(Join(p.root, name))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
		}
	}
}

func TestLocalErrorsSayWhatToChange(t *testing.T) {
	for errno, advice := range map[syscall.Errno]string{syscall.EACCES: "fsGroup", syscall.EROFS: "readOnly", syscall.ENOSPC: "enlarge"} {
		wantAdvice(t, translateError(&fs.PathError{Op: "open", Path: "/data", Err: errno}), errno != syscall.ENOSPC, advice)
	}
}
