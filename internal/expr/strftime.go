package expr

import "time"

// Strftime formats a time as the function of that name does in an expression, but in the time's own zone.
func Strftime(t time.Time, format string) (string, error) {
	items, err := parseTimeFormat(format, writtenLetters)
	var text []byte
	for i, item := range items {
		switch {
		case !item.literal && item.letter == 'z':
			text = t.AppendFormat(text, "-0700")
		case !item.literal && item.letter == 'Z':
			text = t.AppendFormat(text, "MST")
		default:
			text = items[i:i+1].append(text, t, true)
		}
	}
	return string(text), err
}
