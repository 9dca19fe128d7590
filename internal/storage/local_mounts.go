package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// mountTable is Linux's list of this process's mounts. Tests put another in its place.
var mountTable = "/proc/self/mountinfo"

// mountEscapes undoes the escapes of the paths in the mount table.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// pathOf returns the file that an operation failed to write, or "".
func pathOf(err error) string {
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.New
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return file.Path
	}
	return ""
}

// mountedBucket reports whether a path is in a bucket that is mounted as a folder. If so, it returns the
// mount point, and that folder's URL as far as the mount table tells it.
func mountedBucket(path string) (mountPoint, url string) {
	if path == "" {
		return "", ""
	}
	path, _ = filepath.Abs(path)
	table, _ := os.ReadFile(mountTable)
	for line := range strings.Lines(string(table)) {
		before, after, _ := strings.Cut(line, " - ")
		mount, volume := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(volume) < 2 {
			continue
		}
		folder, at, fileSystem, source := mountEscapes.Replace(mount[3]), mountEscapes.Replace(mount[4]), volume[0], volume[1]
		if len(at) < len(mountPoint) || !strings.HasPrefix(path+"/", Join(at, "")) {
			continue
		}
		mountPoint, folder = at, strings.TrimSuffix(folder, "/")
		switch {
		case fileSystem == "fuse.gcsfuse":
			url = "gs://" + source + folder
		case source == "mountpoint-s3", source == "s3fs":
			url = "s3://BUCKET" + folder
		case strings.HasPrefix(source, "blobfuse"):
			url = "az://CONTAINER" + folder
		// GKE's driver mounts the bucket itself, under the plain type and the bucket's name.
		case fileSystem == "fuse" && !strings.ContainsAny(source, "/:"):
			url = "gs://" + source + folder + " (if gcsfuse serves it)"
		default:
			url = ""
		}
	}
	return mountPoint, url
}
