// Package version says which release this binary is.
package version

import "runtime/debug"

// Version is set by the linker for a release. Otherwise it is the module's version, or "devel".
var Version string

func init() {
	if Version != "" {
		return
	}
	Version = "devel"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		Version = info.Main.Version
	}
}
