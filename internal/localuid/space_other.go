//go:build !darwin

package localuid

import "os"

// pidSpace names this boot of this machine and the PID namespace, or is empty if either is unknown.
func pidSpace() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return string(boot) + namespace
}
