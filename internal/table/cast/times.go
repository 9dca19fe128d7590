package cast

import (
	"fmt"
	"regexp"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

const (
	microScale = 6
	dateBytes  = len("2024-01-31")
	clockBytes = len("2024-01-31T08:00:00")
)

// appendTemporal converts between dates, times and timestamps. Clocks without a zone are in UTC.
func appendTemporal(dst, src *table.Vector, row int) bool {
	value, from, to := src.Ints[row], &src.Type, &dst.Type
	switch {
	case from.Kind == to.Kind:
	case from.Kind == table.Date && to.Kind == table.Timestamp:
		return appendTicks(dst, value*table.SecondsPerDay, 0)
	case from.Kind != table.Timestamp:
		return false
	default:
		var days int64
		if days, value = table.FloorDiv(value, table.SecondsPerDay*decimal.Powers[from.Scale]); to.Kind == table.Date {
			dst.AppendInt(days)
			return true
		}
	}
	return appendTicks(dst, value, from.Scale)
}

// appendTicks appends seconds that have scale decimals. DuckDB rounds to milliseconds, but cuts to microseconds.
func appendTicks(dst *table.Vector, value int64, scale int32) bool {
	if scale > microScale && dst.Type.Scale <= microScale {
		value, scale = value/decimal.Powers[scale-microScale], microScale
	}
	ticks := decimal.Value{Small: value, Scale: scale}.Rescale(dst.Type.Scale)
	if ticks.Big == nil {
		dst.AppendInt(ticks.Small)
	}
	return ticks.Big == nil
}

// looseInstant matches what SQL reads beyond RFC 3339: single digits, slashes, no seconds, and UTC by name.
var looseInstant = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[Tt ] *(\d\d?):(\d\d?)(?::(\d\d?)(\.\d+)?)? ?(UTC|[Zz]|[-+][\d:]+)?)?$`)

// ReadInstant reads a date or timestamp in any form that a cast takes.
func ReadInstant(text []byte) (table.Instant, bool) {
	instant, _, ok := readInstant(text)
	return instant, ok
}

// readInstant reads a date or timestamp. It also gives the text in the form that table.ParseInstant reads.
func readInstant(text []byte) (instant table.Instant, regular []byte, ok bool) {
	if instant, ok = table.ParseInstant(text); ok {
		return instant, text, true
	}
	m := looseInstant.FindSubmatch(trimSpace(text))
	if m == nil {
		return instant, nil, false
	}
	if string(m[8]) == "UTC" {
		m[8] = []byte("Z")
	}
	regular = fmt.Appendf(nil, "%s-%02s-%02sT%02s:%02s:%02s%s%s", m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8])
	instant, ok = table.ParseInstant(regular)
	return instant, regular, ok
}

// parseInstant reads a Date or Timestamp. A type without a zone takes the clock as it is written.
func parseInstant(dst *table.Vector, text []byte) bool {
	if days, ok := table.ParseDate(text); ok && dst.Type.Kind == table.Date {
		dst.AppendInt(days)
		return true
	} else if ok {
		return appendTicks(dst, days*table.SecondsPerDay, 0)
	}
	instant, text, ok := readInstant(text)
	if !ok {
		return false
	}
	if instant.HasZone && !dst.Type.Zoned {
		clock, _ := table.ParseInstant(text[:clockBytes])
		instant.Seconds = clock.Seconds
	}
	if dst.Type.Kind == table.Date {
		days, _ := table.FloorDiv(instant.Seconds, table.SecondsPerDay)
		dst.AppendInt(days)
		return true
	}
	scale := max(dst.Type.Scale, microScale)
	value, fits := instant.At(scale)
	return fits && appendTicks(dst, value, scale)
}

// parseTime reads a time of day, or takes that of a timestamp.
func parseTime(dst *table.Vector, text []byte) bool {
	if text = trimSpace(text); len(text) < dateBytes || text[4] != '-' && text[4] != '/' {
		var buffer [48]byte
		text = append(append(buffer[:0], "1970-01-01T"...), text...)
	}
	instant, text, ok := readInstant(text)
	if !ok || !instant.HasTime {
		return false
	}
	clock, _ := table.ParseInstant(text[:clockBytes])
	_, instant.Seconds = table.FloorDiv(clock.Seconds, table.SecondsPerDay)
	value, _ := instant.At(dst.Type.Scale)
	dst.AppendInt(value)
	return true
}
