package layout

import (
	"encoding/json"
	"net/url"
	"strings"
	"unicode/utf8"
)

// escapeMark starts a stored path that is percent-encoded. No real path holds it.
const escapeMark = "\x00"

// StoredName is a path as it is written in JSON, which cannot hold the bytes of a name that is not UTF-8.
func StoredName(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	return escapeMark + url.PathEscape(path)
}

// ParseName is the inverse of StoredName.
func ParseName(stored string) (string, error) {
	if escaped, isEscaped := strings.CutPrefix(stored, escapeMark); isEscaped {
		return url.PathUnescape(escaped)
	}
	return stored, nil
}

// Names is a list of paths that survive JSON, whatever bytes they hold.
type Names []string

// MarshalJSON implements json.Marshaler.
func (n Names) MarshalJSON() ([]byte, error) {
	stored := make([]string, len(n))
	for i, path := range n {
		stored[i] = StoredName(path)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Names) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*[]string)(n))
	for i := 0; i < len(*n) && err == nil; i++ {
		(*n)[i], err = ParseName((*n)[i])
	}
	return err
}
