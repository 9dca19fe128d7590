// Package fileset handles the files of a partition: it finds them in a folder, keeps them in a block,
// sorts them into groups, and lays them out for a command.
//
// A File only says where its content lies, so a list of them can be passed on while the content stays
// in place. Content is read in pieces, so memory does not depend on the size of a file.
package fileset

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/fault"
)

// Kind is what lies at a path. Blocks store these values.
type Kind byte

// The kinds. Times, owners and other permissions are not kept, so that equal trees give equal digests.
const (
	Folder     Kind = 'd'
	Plain      Kind = 'f'
	Executable Kind = 'x'
)

// File is a file or a folder of a partition. Blocks store its CBOR keys.
type File struct {
	// Path is relative, and may hold any bytes that a name can.
	Path string `cbor:"1,keyasint"`
	// Kind is Plain for a listed file, whose source says whether it is executable.
	Kind Kind  `cbor:"2,keyasint"`
	Size int64 `cbor:"3,keyasint,omitempty"`

	// Source is the path or URL of content that lies in no block, and Version is that of a listed file.
	Source  string `cbor:"4,keyasint,omitempty"`
	Version string `cbor:"5,keyasint,omitempty"`

	// Other content is a Bucket in the block of a Partition, and Sum is its hash. Input tells the stages
	// apart where the files come from several.
	Input     int    `cbor:"6,keyasint,omitempty"`
	Partition int    `cbor:"7,keyasint,omitempty"`
	Bucket    int    `cbor:"8,keyasint,omitempty"`
	Sum       uint64 `cbor:"9,keyasint,omitempty"`

	// From is the position, in the from of a groupFiles, of the step that gave the file.
	From int `cbor:"10,keyasint,omitempty"`

	// movable means that Source is the task's own, and that no other name leads to it.
	movable bool
}

// InBlock reports whether the file's content lies in a block.
func (f *File) InBlock() bool { return f.Source == "" && f.Kind != Folder }

// WithoutFolders removes the folders, in place.
func WithoutFolders(files []File) []File {
	return slices.DeleteFunc(files, func(f File) bool { return f.Kind == Folder })
}

// CheckPath refuses a path that would lead out of its folder, or that is another spelling of some path.
// The key of an object in a bucket can be either.
func CheckPath(path string) error {
	if !filepath.IsLocal(path) || filepath.Clean(path) != path || path == "." || strings.Contains(path, "\x00") {
		return fault.Finalf(fault.BadInput, "%q cannot be the path of a file in a folder, as it has an empty name, or . or .. as one: rename it", path)
	}
	return nil
}

const (
	// markList starts a segment that lists files, as an array in CBOR.
	markList = 'l'
	// filesPerSegment keeps segments small however many files there are.
	filesPerSegment = 1024
)

// Names need not be UTF-8, so they are written as bytes. The options are valid, so there is no error.
var (
	encoding, _ = cbor.EncOptions{String: cbor.StringToByteString}.EncMode()
	decoding, _ = cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed}.DecMode()
)

// WriteList adds a list of files to a bucket.
func WriteList(out block.Writer, bucket int, files []File) error {
	for some := range slices.Chunk(files, filesPerSegment) {
		encoded, err := encoding.Marshal(some)
		if err == nil {
			err = out.Append(bucket, append([]byte{markList}, encoded...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// IsList reports whether WriteList wrote a segment.
func IsList(segment []byte) bool { return len(segment) > 0 && segment[0] == markList }

// AppendList decodes a segment that WriteList wrote.
func AppendList(files []File, segment []byte) ([]File, error) {
	var some []File
	if !IsList(segment) || decoding.Unmarshal(segment[1:], &some) != nil {
		return nil, errors.New("a block holds a damaged list of files")
	}
	return append(files, some...), nil
}
