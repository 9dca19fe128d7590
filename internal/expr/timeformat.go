package expr

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// timeFormat is the format of strftime or strptime.
type timeFormat []formatItem

// formatItem is a byte that stands for itself, or the letter after a %.
type formatItem struct {
	letter            byte
	literal, unpadded bool
}

// digitsOf gives the width of each letter that stands for a number.
var digitsOf = [256]int{
	'Y': 4, 'y': 2, 'm': 2, 'd': 2, 'j': 3, 'H': 2, 'I': 2, 'M': 2, 'S': 2, 'g': 3, 'f': 6, 'n': 9,
	'G': 4, 'V': 2, 'U': 2, 'W': 2, 'u': 1, 'w': 1,
}

const (
	readLetters    = "YymdjHIMSgfnaAbBhpz"
	writtenLetters = readLetters + "GVUWuwZ"
)

var longForms = map[byte]string{'c': "%Y-%m-%d %H:%M:%S", 'x': "%Y-%m-%d", 'X': "%H:%M:%S", 'T': "%H:%M:%S", 'F': "%Y-%m-%d"}

func parseTimeFormat(text, letters string) (format timeFormat, _ error) {
	for i := 0; i < len(text); i++ {
		item := formatItem{literal: text[i] != '%' || strings.HasPrefix(text[i:], "%%"), unpadded: strings.HasPrefix(text[i:], "%-")}
		start := i
		if i += count(text[i] == '%') + count(item.unpadded); i < len(text) {
			item.letter = text[i]
		}
		switch long := longForms[item.letter]; {
		case item.literal || strings.IndexByte(letters, item.letter) >= 0:
			format = append(format, item)
		case long != "":
			items, _ := parseTimeFormat(long, letters) // These hold only letters that both functions take.
			format = append(format, items...)
		default:
			return nil, fmt.Errorf("the format cannot have %q", text[start:min(i+1, len(text))])
		}
	}
	return format, nil
}

func (b *binder) strftime(n *node, args []*term) *term {
	x, format := args[0], args[1]
	if isInstant(format.typ) {
		x, format = format, x
	}
	format = b.asText(format)
	formats := newSetting(format, func(text string) (timeFormat, error) { return parseTimeFormat(text, writtenLetters) })
	return b.apply(n, stringType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		format, err := formats.at(in[1], i)
		out.EndBytes(format.append(out.Bytes, timeAt(in[0], i), in[0].Type.Zoned))
		return err
	}), b.asInstant(x), format)
}

func (f timeFormat) append(dst []byte, t time.Time, zoned bool) []byte {
	year, month, day := t.Date()
	for _, item := range f {
		var number int
		switch letter := item.letter; {
		case item.literal:
			dst = append(dst, letter)
			continue
		case digitsOf[letter] == 0:
			dst = append(dst, wordOf(letter, t, zoned)...)
			continue
		case letter == 'Y':
			number = year
		case letter == 'm':
			number = int(month)
		case letter == 'd':
			number = day
		default:
			number = numberOf(letter, t)
		}
		for width := digitsOf[item.letter] - 1; width > 0 && !item.unpadded && number >= 0 && int64(number) < decimal.Powers[width]; width-- {
			dst = append(dst, '0')
		}
		dst = strconv.AppendInt(dst, int64(number), 10)
	}
	return dst
}

func wordOf(letter byte, t time.Time, zoned bool) string {
	switch letter {
	case 'A':
		return t.Weekday().String()
	case 'a':
		return t.Weekday().String()[:3]
	case 'B':
		return t.Month().String()
	case 'b', 'h':
		return t.Month().String()[:3]
	case 'p':
		return [...]string{"AM", "PM"}[t.Hour()/12]
	case 'z':
		return "+00"
	default:
		return [...]string{"", "UTC"}[count(zoned)]
	}
}

func numberOf(letter byte, t time.Time) int {
	switch letter {
	case 'y':
		return max(t.Year(), -t.Year()) % 100
	case 'j':
		return t.YearDay()
	case 'H':
		return t.Hour()
	case 'I':
		return (t.Hour()+11)%12 + 1
	case 'M':
		return t.Minute()
	case 'S':
		return t.Second()
	case 'g', 'f', 'n':
		return t.Nanosecond() / int(decimal.Powers[9-digitsOf[letter]])
	case 'w':
		return int(t.Weekday())
	case 'u':
		return int(t.Weekday()+6)%7 + 1
	case 'U':
		return (t.YearDay() + 6 - int(t.Weekday())) / 7
	case 'W':
		return (t.YearDay() + 6 - int(t.Weekday()+6)%7) / 7
	}
	year, week := t.ISOWeek()
	if letter == 'G' {
		return year
	}
	return week
}

func (b *binder) strptime(n *node, args []*term) *term {
	written, ok := b.constantText(args[1])
	format, err := parseTimeFormat(written, readLetters)
	result := localType
	if err != nil {
		refuse(args[1].node, "%v", err)
	} else if !ok {
		return nullTerm(n, result)
	}
	for _, item := range format {
		if result.Zoned = result.Zoned || item == (formatItem{letter: 'z'}); item == (formatItem{letter: 'n'}) {
			result.Scale = 9
		}
	}
	return b.apply(n, result, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		t, ok := format.read(in[0].At(i))
		switch {
		case !ok && n.text == "try_strptime":
			out.AppendNull()
			return nil
		case !ok:
			return fmt.Errorf("%s is not a time in the format %.63q", quoted(in[0], i), written)
		}
		days, seconds := table.FloorDiv(t.Unix(), table.SecondsPerDay)
		return appendInstant(out, days, seconds*decimal.Powers[result.Scale]+int64(t.Nanosecond())/decimal.Powers[9-result.Scale])
	}), b.asText(args[0]))
}

// clockReading is what strptime has read so far.
type clockReading struct {
	year, month, day, dayOfYear, hour, minute, second, nanos, offset int
	// half is 1 for AM and 2 for PM.
	half int
}

func (f timeFormat) read(text []byte) (t time.Time, ok bool) {
	c := clockReading{year: 1900, month: 1, day: 1}
	text = bytes.TrimSpace(text)
	for i, item := range f {
		switch {
		case item.literal && item.letter == ' ':
			rest := bytes.TrimLeft(text, " \t")
			text, ok = rest, len(rest) < len(text) || i == 0 || f[i-1] == item
		case item.literal:
			text, ok = bytes.CutPrefix(text, []byte{item.letter})
		case digitsOf[item.letter] > 0:
			text, ok = c.readNumber(item.letter, text)
		default:
			text, ok = c.readWord(item.letter, text)
		}
		if !ok {
			return t, false
		}
	}
	if c.half > 0 {
		if c.hour > 12 {
			return t, false
		}
		c.hour = c.hour%12 + 12*(c.half-1)
	}
	if c.dayOfYear > 0 {
		c.month, c.day = 1, c.dayOfYear
	}
	t = time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, c.nanos, time.UTC)
	// time.Date moves on from a day that the month or the year lacks.
	exists := t.Day() == c.day || c.dayOfYear > 0 && t.Year() == c.year
	return t.Add(-time.Duration(c.offset) * time.Second), exists && len(text) == 0
}

// readDigits reads at most so many digits.
func readDigits(text []byte, most int) (number, length int) {
	for ; length < min(most, len(text)) && isDigit(rune(text[length])); length++ {
		number = 10*number + int(text[length]-'0')
	}
	return number, length
}

func (c *clockReading) readNumber(letter byte, text []byte) (rest []byte, ok bool) {
	number, length := readDigits(text, digitsOf[letter])
	switch ok = true; letter {
	case 'Y':
		c.year = number
	case 'y':
		c.year = 1900 + number + 100*count(number < 69)
	case 'm':
		c.month, ok = number, number >= 1 && number <= 12
	case 'd':
		c.day = number
	case 'j':
		c.dayOfYear, ok = number, number >= 1
	case 'H':
		c.hour, ok = number, number < 24
	case 'I':
		c.hour, ok = number, number >= 1 && number <= 12
	case 'M':
		c.minute, ok = number, number < 60
	case 'S':
		c.second, ok = number, number < 60
	default:
		c.nanos = number * int(decimal.Powers[9-length])
	}
	return text[length:], ok && length > 0
}

func (c *clockReading) readWord(letter byte, text []byte) (rest []byte, ok bool) {
	if letter == 'z' {
		return c.readOffset(text)
	}
	// These twelve times have every month, weekday and half of the day.
	for i := range 12 {
		t := time.Date(2001, time.Month(i+1), 1, 2*i, 0, 0, 0, time.UTC)
		if word := wordOf(letter, t, false); len(text) >= len(word) && strings.EqualFold(string(text[:len(word)]), word) {
			if letter == 'p' {
				c.half = 1 + t.Hour()/12
			} else if letter|0x20 != 'a' {
				c.month = i + 1
			}
			return text[len(word):], true
		}
	}
	return nil, false
}

// readOffset reads Z, +01, +0100 or +01:00.
func (c *clockReading) readOffset(text []byte) (rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return bytes.CutPrefix(text, []byte{'Z'})
	}
	hours, length := readDigits(text[1:], 2)
	rest = text[1+length:]
	afterColon := bytes.TrimPrefix(rest, []byte{':'})
	if minutes, length := readDigits(afterColon, 2); length == 2 {
		c.offset, rest = 60*minutes, afterColon[2:]
	}
	if c.offset += 3600 * hours; text[0] == '-' {
		c.offset = -c.offset
	}
	return rest, length == 2
}
