package savetypes

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

const (
	microScale = 6
	clockBytes = len("2024-01-31T08:00:00")
)

// parse appends the value that a text spells, for a type that is neither nested nor a String.
func (c *converter) parse(dst *table.Vector, text []byte) bool {
	switch c.to.Kind {
	case table.Int:
		return parseExact(dst, text) || c.refuse("a whole number within its range")
	case table.Decimal:
		return parseExact(dst, text) || c.refuse("a number with at most that many digits and decimals")
	case table.Float:
		value, err := strconv.ParseFloat(string(text), int(c.to.Bits))
		dst.AppendFloat(value)
		return err == nil && (c.declared || givesBack(value, int(c.to.Bits), text)) || c.refuse("a number that it can hold")
	case table.Boolean:
		value, err := strconv.ParseBool(string(text))
		if dst.AppendInt(0); value {
			dst.Ints[dst.Len-1] = 1
		}
		return err == nil || c.refuse("true or false")
	case table.Binary:
		grown, err := base64.StdEncoding.AppendDecode(dst.Bytes, text)
		dst.EndBytes(grown)
		return err == nil || c.refuse("base64")
	case table.Date:
		instant, offset, ok := readInstant(text)
		days, seconds := table.FloorDiv(instant.Seconds, table.SecondsPerDay)
		dst.AppendInt(days)
		return ok && !offset && seconds == 0 && len(instant.Fraction) == 0 || c.refuse("a date like 2024-01-31")
	case table.Time:
		return c.parseTimestamp(dst, append([]byte("1970-01-01T"), text...), "a time like 08:00:00")
	default:
		return c.parseTimestamp(dst, text, "a time like 2024-01-31T08:00:00Z")
	}
}

func parseExact(dst *table.Vector, text []byte) bool {
	value, err := decimal.Parse(text)
	if value.Scale > dst.Type.Scale {
		value = value.Trim()
	}
	return err == nil && value.Scale <= dst.Type.Scale && cast.AppendNumber(dst, value)
}

func (c *converter) parseTimestamp(dst *table.Vector, text []byte, wanted string) bool {
	instant, offset, ok := readInstant(text)
	value, fits := instant.At(c.to.Scale)
	switch mayCut := c.declared && c.to.Zoned && c.to.Scale == microScale; {
	case !ok:
		return c.refuse(wanted)
	case offset && !c.to.Zoned:
		return c.refuse("a time without an offset")
	case len(instant.Fraction) > int(c.to.Scale) && !mayCut:
		return c.refuse("a time whose seconds have at most " + strconv.Itoa(int(c.to.Scale)) + " decimals")
	case !fits:
		return c.refuse("a time within its range")
	}
	dst.AppendInt(value)
	return true
}

// otherLayouts read what table.ParseInstant does not: no seconds, an hour of one digit, a comma for the point.
var otherLayouts = strings.Split("2006-01-02 15:04|2006-01-02T15:04|2006-01-02 15:04:05|2006-01-02T15:04:05|"+
	"2006-01-02T15:04:05Z07:00|2006-01-02 15:04:05Z07:00|2006-01-02 15:04:05Z07|2006-01-02T15:04:05Z0700", "|")

// readInstant reads a date or a timestamp, and reports whether its clock has an offset from UTC.
func readInstant(text []byte) (instant table.Instant, offset, ok bool) {
	if instant, ok = table.ParseInstant(text); ok {
		if instant.HasZone && text[len(text)-1]|0x20 != 'z' {
			clock, _ := table.ParseInstant(text[:clockBytes])
			offset = clock.Seconds != instant.Seconds
		}
		return instant, offset, true
	}
	for _, layout := range otherLayouts {
		if t, err := time.Parse(layout, string(text)); err == nil {
			_, east := t.Zone()
			instant, ok = table.ParseInstant(t.UTC().AppendFormat(nil, time.RFC3339Nano))
			return instant, east != 0, ok
		}
	}
	return instant, false, false
}
