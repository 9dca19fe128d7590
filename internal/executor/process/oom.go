package process

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// OOMCounter tells the kernel's out-of-memory kills from other deaths by SIGKILL.
type OOMCounter struct {
	file string
	mu   sync.Mutex
	// claimed counts the kills that happened before the executor started or that were attributed to a
	// command.
	claimed int
}

// WatchOOM finds this process's memory cgroup, of version 1 or 2, under the file system's root.
// Where there is none, no kill is ever claimed.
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
			file := filepath.Join(root, mount, group, name)
			if kills, ok := readKills(file); ok {
				return &OOMCounter{file: file, claimed: kills}
			}
		}
	}
	return &OOMCounter{}
}

// claim reports whether there is a kill that no command has been blamed for yet.
func (o *OOMCounter) claim() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if kills, _ := readKills(o.file); kills > o.claimed {
		o.claimed++
		return true
	}
	return false
}

func readKills(file string) (kills int, ok bool) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if count, found := strings.CutPrefix(line, "oom_kill "); found {
			kills, err := strconv.Atoi(strings.TrimSpace(count))
			return kills, err == nil
		}
	}
	return 0, false
}
