package storage

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFolderIsOpenedByItsName(t *testing.T) {
	p := place{t, local{}, t.TempDir()}
	t.Chdir(p.root)
	for folder, want := range map[string]string{"/a/": "/a/", "/a/././": "/a/", "a./": "a./", "": p.root + "/", "./": p.root + "/"} {
		if got := folderToOpen(folder); got != want {
			t.Errorf("%q is opened as %q, want %q", folder, got, want)
		}
	}
	// The error shows which path the walk used.
	wantAdvice(t, p.Walk(t.Context(), Query{Folder: p.put("file", "").Path}, nil), true, "/file/: ")
}

func TestARemovalGetsItsLockOnNFS(t *testing.T) {
	locked := false
	defer func() { flock = unix.Flock }()
	flock = func(fd, how int) error {
		if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); flags&unix.O_ACCMODE == unix.O_RDONLY {
			return unix.EBADF
		}
		locked = true
		return unix.Flock(fd, how)
	}
	p := place{t, local{}, t.TempDir()}
	must(t, p.Remove(t.Context(), p.put("claim", "")))
	if p.wantNames(Query{}); !locked {
		t.Error("the file was removed without a lock")
	}
}

func TestAMountedBucketIsNamed(t *testing.T) {
	defer func(table string) { mountTable = table }(mountTable)
	mountTable = place{t, local{}, t.TempDir()}.put("mountinfo", strings.Join([]string{
		`1 0 8:1 / / rw - ext4 /dev/sda1 rw`,
		`2 1 0:51 /team /my\040data rw shared:1 - fuse.gcsfuse logs rw`,
		`3 1 0:52 / /gke rw - fuse logs rw`,
		`4 1 0:53 / /s3 rw - fuse mountpoint-s3 rw`,
		`5 4 8:2 / /s3/disk rw - ext4 /dev/sda2 rw`,
	}, "\n")).Path
	for path, advice := range map[string]string{
		"/my data/out/f": "gs://logs/team", "/gke/f": "gs://logs", "/s3/f": "s3://BUCKET", "/s3/disk/f": "owner", "/s3x/f": "owner",
	} {
		wantAdvice(t, translateError(&os.LinkError{Op: "link", New: path, Err: syscall.EPERM}), true, advice)
	}
	wantAdvice(t, translateError(&os.LinkError{Op: "rename", New: "/s3/f", Err: syscall.ENOSYS}), true, "s3://BUCKET")
}
