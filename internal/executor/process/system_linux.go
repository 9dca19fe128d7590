package process

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes this process the parent of any descendant whose own parent exits. PID 1 is that
// already.
func AdoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // If the kernel refuses, orphans go to init.
}

// commandAttributes gives a command its own process group, and has the kernel kill it if the executor is
// killed.
func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func openPipe(read, write *descriptor) error {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	*read, *write = descriptor(ends[0]), descriptor(ends[1])
	return nil
}

func watchExit(pid int) descriptor {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return closed
	}
	return descriptor(fd)
}

func (d descriptor) widen() {
	_, _ = unix.FcntlInt(uintptr(d), unix.F_SETPIPE_SZ, widePipeBytes) // If the kernel refuses, the pipe is only slower.
}

// unread is the number of bytes that wait in a pipe.
func (d descriptor) unread() int {
	n, _ := unix.IoctlGetUint32(int(d), unix.TIOCINQ)
	return int(n)
}

// children lists this process's children, the dead ones too.
func children() []int {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	if len(lists) == 0 {
		return childrenByScan()
	}
	var pids []int
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may have exited.
		for word := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(word); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// childrenByScan serves kernels built without CONFIG_PROC_CHILDREN.
func childrenByScan() []int {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	self := strconv.Itoa(os.Getpid())
	var pids []int
	for _, stat := range stats {
		text, _ := os.ReadFile(stat) // The process may have exited.
		// The state and the parent follow the name, which is in parentheses and may hold anything.
		fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(stat))); err == nil && len(fields) > 1 && string(fields[1]) == self {
			pids = append(pids, pid)
		}
	}
	return pids
}
