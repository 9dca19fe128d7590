// Package truncate shortens texts to a limit in bytes.
package truncate

import "strings"

// Middle returns text unchanged if it has at most limit bytes. Otherwise it replaces the middle of
// the text with gap, so that the result fits. It keeps both ends because a failure's message starts
// with the cause and ends with the last lines of stderr.
//
// A shortened text is valid UTF-8: a character that the cut would split is dropped, as is any other
// invalid byte. If limit is less than the length of gap, the result is gap alone.
func Middle(text string, limit int, gap string) string {
	if len(text) <= limit {
		return text
	}
	half := max(0, limit-len(gap)) / 2
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}
