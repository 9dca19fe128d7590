package dataset

// IsData reports whether the read of a folder takes a file below it, or enters a folder.
// A save must leave no such file beside its result.
func IsData(relative string, folder bool) bool { return isData(relative, folder) }
