package localuid

import "syscall"

// pidSpace names this boot of this machine, or is empty if that is unknown.
func pidSpace() string {
	boot, _ := syscall.Sysctl("kern.bootsessionuuid")
	return boot
}
