package local

import "golang.org/x/sys/unix"

// killSession ends what the commands of a killed executor had started, as the end of a pod would.
// A process may fork while we look, so it goes round until it finds no new one.
func killSession(leader int) {
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if session, err := unix.Getsid(pid); err == nil && session == leader && !killed[pid] {
				// It may have ended by itself.
				_ = unix.Kill(pid, unix.SIGKILL)
				killed[pid], found = true, true
			}
		}
	}
}
