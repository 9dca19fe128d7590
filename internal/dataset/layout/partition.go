package layout

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
)

const (
	// nullFolderValue is the value that Hive, Spark and DuckDB read as null.
	nullFolderValue = "__HIVE_DEFAULT_PARTITION__"
	// escapedCharacters holds the characters that Hive escapes, and those that Windows shares refuse.
	escapedCharacters = "\"#%'*/:=?\\{}[]^<>|"
)

// FolderNames returns the NAME in NAME=VALUE for each partitionBy field. A leading _ or . is escaped,
// because readers would skip the folder.
func FolderNames(fields []dag.Field) []string {
	var names []string
	for _, field := range fields {
		name := string(appendEscaped(nil, []byte(field.Path)))
		if field.Path == "" {
			name = strconv.Itoa(field.Column)
		} else if !Visible(name, false) {
			name = fmt.Sprintf("%%%02X%s", name[0], name[1:])
		}
		names = append(names, name)
	}
	return names
}

// AppendFolder appends the folder name NAME=VALUE, where name is one that FolderNames returned.
// An empty value is written as null.
func AppendFolder(dst []byte, name string, value []byte) []byte {
	dst = append(append(dst, name...), '=')
	if len(value) == 0 {
		return append(dst, nullFolderValue...)
	}
	return appendEscaped(dst, value)
}

// NamesNull reports whether the folder for a value is the one for null.
func NamesNull(value []byte) bool { return len(value) == 0 || string(value) == nullFolderValue }

// appendEscaped percent-encodes the bytes that would change the meaning of a path, or that some file
// system refuses.
func appendEscaped(dst, text []byte) []byte {
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		if r < ' ' || r == 0x7f || r == utf8.RuneError && n == 1 || r < utf8.RuneSelf && strings.IndexByte(escapedCharacters, text[0]) >= 0 {
			dst = fmt.Appendf(dst, "%%%02X", text[0])
		} else {
			dst = append(dst, text[:n]...)
		}
		text = text[n:]
	}
	return dst
}
