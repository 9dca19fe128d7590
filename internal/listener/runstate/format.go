package runstate

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// FormatDuration writes a duration to about two significant units.
func FormatDuration(d time.Duration) string {
	switch {
	case d <= 0:
		return "0 ms"
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
}

// FormatBytes writes a size in binary units.
func FormatBytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Name is the stage's steps in order, or a chore's role and step.
func (s *Stage) Name() string {
	// A longer chain would crowd out the rest of a table's row.
	const mostSteps = 4
	switch n := len(s.Steps); {
	case n == 0:
		return s.Role
	case s.Chore:
		return s.Role + " " + s.Step()
	case n > mostSteps:
		return fmt.Sprintf("%s → %d more → %s", s.Steps[0], n-2, s.Step())
	default:
		return strings.Join(s.Steps, " → ")
	}
}
