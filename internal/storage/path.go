package storage

import "strings"

// Join adds names to a folder's path.
func Join(folder string, names ...string) string {
	if folder == "" {
		return strings.Join(names, "/")
	}
	return strings.TrimRight(folder, "/") + "/" + strings.Join(names, "/")
}

// Relative is the inverse of Join, for a path below folder.
func Relative(folder, path string) string {
	return strings.TrimPrefix(path, Join(folder, ""))
}

// BaseName returns the part of a path after its last slash.
func BaseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// FolderOf returns the part of a path up to and including its last slash, or "" if it has none.
func FolderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }
