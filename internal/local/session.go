package local

import "golang.org/x/sys/unix"

// killSession kills the processes that a killed executor's commands left behind, as the end of a pod would.
// A process may fork during the scan, so the scan repeats until it finds no new one.
func killSession(leader int) {
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if session, err := unix.Getsid(pid); err == nil && session == leader && !killed[pid] {
				// The error is ignored, because the process may have ended by itself.
				_ = unix.Kill(pid, unix.SIGKILL)
				killed[pid], found = true, true
			}
		}
	}
}
