package table

import (
	"bytes"
	"strconv"
	"time"

	"dagjob.dev/dagjob/internal/decimal"
)

// SecondsPerDay holds everywhere, as timestamps count no leap seconds.
const SecondsPerDay = 24 * 60 * 60

// FloorDiv divides by a positive number and rounds down, so that the remainder is not negative.
func FloorDiv(n, by int64) (quotient, remainder int64) {
	quotient, remainder = n/by, n%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}

// AppendDate writes days since 1970 as 2024-01-31.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*SecondsPerDay, 0).UTC().Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	dst = appendPair(appendPair(dst, year/100%100), year%100)
	return appendPair(append(appendPair(append(dst, '-'), int(month)), '-'), day)
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// AppendTime writes a time of day, whose seconds have scale decimals, as 08:00:00.5.
func AppendTime(dst []byte, value int64, scale int32) []byte {
	seconds, fraction := FloorDiv(value, decimal.Powers[scale])
	dst = append(appendPair(dst, int(seconds/3600%100)), ':')
	dst = appendPair(append(appendPair(dst, int(seconds/60%60)), ':'), int(seconds%60))
	if fraction == 0 {
		return dst
	}
	// The leading 1 keeps the fraction's leading zeros, and gives way to the point.
	point := len(dst)
	dst = strconv.AppendInt(dst, decimal.Powers[scale]+fraction, 10)
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}

// AppendTimestamp writes a timestamp, whose seconds have scale decimals, as 2024-01-31T08:00:00.5.
func AppendTimestamp(dst []byte, value int64, scale int32) []byte {
	days, rest := FloorDiv(value, SecondsPerDay*decimal.Powers[scale])
	return AppendTime(append(AppendDate(dst, days), 'T'), rest, scale)
}

// Instant is a date or a timestamp that was read from text.
type Instant struct {
	// Seconds counts from 1970 in UTC.
	Seconds int64
	// Fraction holds the decimals of the second, without the zeros at their end. It points into the text.
	Fraction         []byte
	HasTime, HasZone bool
}

const (
	dateLength    = len("2024-01-31")
	secondsLength = len("2024-01-31T08:00:00")
)

// daysBefore holds the days of a common year that come before each month, and then all of them.
var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// ParseDate reads 2024-01-31 as days since 1970.
func ParseDate(text []byte) (days int64, ok bool) {
	if len(text) != dateLength || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	century, year, month, day := pair(text), pair(text[2:]), pair(text[5:]), pair(text[8:])
	if century|year < 0 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	leap := year%4 == 0 && (year != 0 || century%4 == 0)
	if day > daysBefore[month]-daysBefore[month-1] && (month != 2 || day != 29 || !leap) {
		return 0, false
	}
	// passed is the last year whose February is over. The calendar repeats after 400 years, which keeps it positive.
	year += 100*century + 400
	passed := uint(year - 1 + (month+9)/12)
	const daysTo1970 = 365*2370 + 2369/4 - 2369/100 + 2369/400
	return int64(365*year + int(passed/4-passed/100+passed/400) + daysBefore[month-1] + day - 1 - daysTo1970), true
}

// ParseInstant reads a date, or RFC 3339 with any number of decimals. As other tools write them,
// the T may be a space, and the zone may be missing, which means UTC, or lack its colon or minutes.
func ParseInstant(text []byte) (instant Instant, ok bool) {
	days, ok := ParseDate(text[:min(len(text), dateLength)])
	if instant.Seconds = days * SecondsPerDay; !ok || len(text) == dateLength {
		return instant, ok
	}
	if len(text) < secondsLength || text[10]|0x20 != 't' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return instant, false
	}
	hour, minute, second := pair(text[11:]), pair(text[14:]), pair(text[17:])
	if hour|minute|second < 0 || hour > 23 || minute > 59 || second > 59 {
		return instant, false
	}
	rest := text[secondsLength:]
	if len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
		end := 1
		for end < len(rest) && rest[end]-'0' <= 9 {
			end++
		}
		instant.Fraction, rest = bytes.TrimRight(rest[1:end], "0"), rest[end:]
	}
	offset, ok := parseZone(rest)
	instant.Seconds += int64(3600*hour + 60*minute + second - offset)
	instant.HasTime, instant.HasZone = true, len(rest) > 0
	return instant, ok
}

// pair reads two digits, or gives -1.
func pair(text []byte) int {
	if len(text) < 2 || text[0]-'0' > 9 || text[1]-'0' > 9 {
		return -1
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

// parseZone gives an offset in seconds east of UTC.
func parseZone(zone []byte) (offset int, ok bool) {
	if len(zone) == 0 || len(zone) == 1 && zone[0]|0x20 == 'z' {
		return 0, true
	}
	hours, minutes := pair(zone[1:]), 0
	if hours < 0 || hours > 23 || zone[0] != '+' && zone[0] != '-' {
		return 0, false
	}
	if len(zone) > len("+01") {
		digits := bytes.TrimPrefix(zone[3:], []byte{':'})
		if minutes = pair(digits); minutes < 0 || minutes > 59 || len(digits) > 2 {
			return 0, false
		}
	}
	if offset = 3600*hours + 60*minutes; zone[0] == '-' {
		return -offset, true
	}
	return offset, true
}

// At gives the instant with scale decimals, cutting finer ones. It reports whether that fits an int64.
func (i Instant) At(scale int32) (int64, bool) {
	var fraction int64
	for place := range int(scale) {
		if fraction *= 10; place < len(i.Fraction) {
			fraction += int64(i.Fraction[place] - '0')
		}
	}
	whole, fits := decimal.MulSmall(i.Seconds, decimal.Powers[scale])
	return whole + fraction, fits && whole+fraction >= whole
}
