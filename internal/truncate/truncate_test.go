package truncate_test

import (
	"testing"

	"dagjob.dev/dagjob/internal/truncate"
)

func TestMiddle(t *testing.T) {
	for _, test := range []struct {
		text      string
		limit     int
		gap, want string
	}{
		{"abcdefghij", 10, " ... ", "abcdefghij"},
		{"abcdefghijk", 10, " ... ", "ab ... jk"},
		{"abcdefghijk", 9, "…", "abc…ijk"},
		{"ééééé", 7, "-", "é-é"},
		{"abcdef", 0, "…", "…"},
		{"", 0, "…", ""},
	} {
		if got := truncate.Middle(test.text, test.limit, test.gap); got != test.want {
			t.Errorf("Middle(%q, %d, %q) = %q, want %q", test.text, test.limit, test.gap, got, test.want)
		}
	}
}
