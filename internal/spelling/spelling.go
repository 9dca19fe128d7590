// Package spelling guesses which name a mistyped one stands for.
package spelling

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// maxLength keeps the quadratic comparison cheap; no name that we know is longer.
const maxLength = 253

// Likely returns the candidate closest to typed, or "" when none is close. The first wins a tie.
func Likely[S ~string](typed S, candidates []S) S {
	word := fold(string(typed))
	if len(word) > maxLength {
		return ""
	}
	var best S
	// Swapping two letters costs two edits.
	limit := min(max(2, len(word)/3), len(word)-1, 3)
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(word, fold(string(candidate))); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// Hint is Likely as the end of a message, or "".
func Hint[S ~string](typed S, candidates []S) string {
	if likely := Likely(typed, candidates); likely != "" {
		return fmt.Sprintf("; did you mean %q?", likely)
	}
	return ""
}

// fold makes timeout_seconds and TimeoutSeconds the same word.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
