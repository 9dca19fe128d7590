package fileformat

import (
	"fmt"
	"slices"
	"strings"
)

// maxNamesShown keeps an error about a wide table short.
const maxNamesShown = 30

// DefaultName is Spark's name for a column that has none.
func DefaultName(index int) string { return fmt.Sprintf("_c%d", index) }

// FindName looks for the exact name, and failing that for the same in another letter case.
func FindName(names []string, wanted string) (index int, problem string) {
	for _, same := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return strings.EqualFold(name, wanted) },
	} {
		if index = slices.IndexFunc(names, same); index < 0 {
			continue
		}
		if slices.ContainsFunc(names[index+1:], same) {
			return 0, fmt.Sprintf("two columns are named %q: rename one", wanted)
		}
		return index, ""
	}
	return 0, fmt.Sprintf("there is no column %q among %.80q", wanted, names[:min(len(names), maxNamesShown)])
}
