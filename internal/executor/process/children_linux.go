package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const ticksPerSecond = 100

// The limits within which childrenSince tries each pid. No machine uses up all pids, and so comes
// back to the same number, within shortRun.
const (
	shortRun     ticks = ticksPerSecond / 4
	maxPidsToTry       = 1000
)

// children lists this process's children, the dead ones too.
func children() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = proc.Close() }()
	names, _ := proc.Readdirnames(0) // After an error, the names so far are still of use.
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && isChild(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// childrenSince lists at least the children that were started after a command. Listing /proc would
// cost as much as a small command does. Linux hands out pids in rising order, so after a short
// command it is enough to try the few that have been handed out since.
func childrenSince(command *registration) (pids []int) {
	last := lastPid()
	if last < command.pid || last-command.pid > maxPidsToTry || ticksSinceBoot()-command.began > shortRun {
		return children()
	}
	for pid := command.pid + 1; pid <= last; pid++ {
		if isChild(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isChild(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

var loadAverage = sync.OnceValue(func() descriptor { return openForPolling("/proc/loadavg") })

// lastPid is the pid that was handed out last in this process's namespace, or 0 if that is not known.
func lastPid() int {
	var buffer [128]byte
	text := bytes.TrimSpace(loadAverage().readFromStart(buffer[:]))
	pid, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return pid
}

// environment gives the variables that a process was started with, or none if they cannot be read.
func environment(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return strings.Split(string(text), "\x00")
}

func startTime(pid int) (began ticks, ok bool) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // The process may have exited.
	// The second field is the name, which is in parentheses and may hold anything. The start time is the 22nd.
	const index = 22 - 3
	fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
	if len(fields) <= index {
		return 0, false
	}
	n, err := strconv.ParseInt(string(fields[index]), 10, 64)
	return ticks(n), err == nil
}

func ticksSinceBoot() ticks {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // Every kernel that Go supports has this clock.
	return ticks(now.Nano() / (1e9 / ticksPerSecond))
}
