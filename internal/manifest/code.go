package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// maxCodeDepth ends a walk through folders that link to each other.
const maxCodeDepth = 32

// SetCode replaces spec.code with files from this machine, if any paths are given. A file keeps its base
// name, and the files of a folder their paths below it.
func SetCode(spec *v1alpha1.DAGJobSpec, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	r := codeReader{files: map[string]string{}}
	for _, source := range paths {
		before := len(r.files)
		if err := r.add(source, ""); err != nil {
			return fmt.Errorf("--code %s: %w", source, err)
		}
		if len(r.files) == before {
			return fmt.Errorf("--code %s: the folder has no files, other than hidden ones", source)
		}
	}
	spec.Code = r.files
	return nil
}

type codeReader struct {
	files map[string]string
	size  int
}

// add follows links. The name is empty for a path that the user gave.
func (r *codeReader) add(source, name string) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return r.addFolder(source, name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder", source)
	case name == "":
		return r.addFile(source, filepath.Base(source))
	default:
		return r.addFile(source, name)
	}
}

func (r *codeReader) addFolder(source, name string) error {
	if strings.Count(name, "/") > maxCodeDepth {
		return fmt.Errorf("%s lies more than %d folders deep; do links form a loop?", source, maxCodeDepth)
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// Hidden files such as .env and .git hold secrets. The others are what Python and editors leave behind.
		if base := entry.Name(); strings.HasPrefix(base, ".") || base == "__pycache__" || strings.HasSuffix(base, "~") {
			continue
		}
		if err := r.add(filepath.Join(source, entry.Name()), path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *codeReader) addFile(source, name string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, v1alpha1.MaxCodeBytes+1))
	_, taken := r.files[name]
	switch r.size += len(name) + len(text); {
	case err != nil:
		return err
	case taken:
		return fmt.Errorf("two files would be called %s", name)
	case r.size > v1alpha1.MaxCodeBytes || len(r.files) == v1alpha1.MaxCodeFiles:
		return fmt.Errorf("with %s the code is over its limit of %d KiB and %d files; put data and libraries in the image or on a volume",
			source, v1alpha1.MaxCodeBytes>>10, v1alpha1.MaxCodeFiles)
	case !utf8.Valid(text) || !utf8.ValidString(name) || bytes.IndexByte(text, 0) >= 0:
		return fmt.Errorf("%s is not UTF-8 text, which is all that a manifest can hold", source)
	}
	// With a byte order mark or CRLF line ends, a script would not start, or would get stray characters.
	if script := bytes.TrimPrefix(text, []byte("\uFEFF")); bytes.HasPrefix(script, []byte("#!")) || path.Ext(name) == ".sh" {
		text = bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n"))
	}
	r.files[name] = string(text)
	return nil
}
