package process

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// OOMCounter follows the kernel's out-of-memory kills in the executor's container.
//
// The kernel counts kills, but does not say which process it killed, and a script may exit with 0
// after one of its children was killed. So a kill fails every command that was running at the time,
// unless one of them claims it by dying of SIGKILL.
type OOMCounter struct {
	file descriptor
	mu   sync.Mutex
	// claimed holds the numbers of the kills that commands have claimed. Kills are numbered from 1.
	claimed map[int]bool
}

// WatchOOM finds this process's memory cgroup, of version 1 or 2, under the file system's root.
// Where there is none, it sees no kills.
func WatchOOM(root string) *OOMCounter {
	memberships, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(memberships)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		var mount, name string
		switch {
		case len(parts) < 3:
			continue
		case slices.Contains(strings.Split(parts[1], ","), "memory"):
			mount, name = "sys/fs/cgroup/memory", "memory.oom_control"
		case parts[1] == "":
			mount, name = "sys/fs/cgroup", "memory.events"
		default:
			continue
		}
		// A container sees its own cgroup at the top of the mount.
		for _, group := range []string{parts[2], "/"} {
			if file := openForPolling(filepath.Join(root, mount, group, name)); file != closed {
				return &OOMCounter{file: file, claimed: map[int]bool{}}
			}
		}
	}
	return &OOMCounter{file: closed}
}

func (o *OOMCounter) kills() int {
	var buffer [256]byte
	_, after, _ := bytes.Cut(o.file.readFromStart(buffer[:]), []byte("oom_kill "))
	count, _, _ := bytes.Cut(after, []byte("\n"))
	kills, _ := strconv.Atoi(string(count))
	return kills
}

// oomWatch sees the kills that happen after it was made.
type oomWatch struct {
	counter *OOMCounter
	before  int
}

func (o *OOMCounter) watch() oomWatch { return oomWatch{counter: o, before: o.kills()} }

func (w oomWatch) hasUnclaimedKill() bool { return w.findUnclaimed(false) }

// claim attributes one kill to the caller's command, if there is one that is not claimed yet. It takes
// the earliest: if that was really another running command's, the later one still fails that command.
func (w oomWatch) claim() bool { return w.findUnclaimed(true) }

func (w oomWatch) findUnclaimed(claim bool) bool {
	o := w.counter
	kills := o.kills()
	o.mu.Lock()
	defer o.mu.Unlock()
	for kill := w.before + 1; kill <= kills; kill++ {
		if !o.claimed[kill] {
			o.claimed[kill] = claim
			return true
		}
	}
	return false
}
