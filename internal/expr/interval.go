package expr

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// intervalType holds months, days and microseconds. It never leaves an expression, and no file has such names.
var intervalType = table.Type{Kind: table.Struct, Members: []table.Column{
	{Name: "\x00months", Type: table.Int64}, {Name: "\x00days", Type: table.Int64}, {Name: "\x00micros", Type: table.Int64},
}}

func isInterval(t table.Type) bool { return t.Equal(intervalType) }

const microsPerDay = table.SecondsPerDay * 1e6

var errTimeRange = errors.New("the date or time is out of range")

// span is one interval. Its parts are exact until they are appended.
type span [3]decimal.Value

func spanAt(v *table.Vector, i int) (s span) {
	for part := range s {
		s[part].Small = v.Children[part].Ints[i]
	}
	return s
}

func (u unit) span() span { return span{{Small: u.months}, {Small: u.days}, {Small: u.micros}} }

// plus adds a multiple of another interval.
func (s span) plus(times decimal.Value, o span) span {
	for part := range s {
		s[part] = decimal.Add(s[part], decimal.Mul(times, o[part]))
	}
	return s
}

func appendSpan(out *table.Vector, s span) error {
	for part, value := range s {
		value = value.Trim()
		switch {
		case !value.Finite() || value.Big != nil || part < 2 && size(value.Small) > math.MaxInt32:
			return errors.New("the interval is out of range")
		case value.Scale > 0 && part < 2:
			return errors.New("an interval has whole months and days: use a smaller unit")
		}
		out.Children[part].AppendInt(value.Rescale(0).Small)
	}
	out.Len++
	return nil
}

var intervalPart = regexp.MustCompile(`^\s*(?:([-+]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?|([-+]?\d+(?:\.\d+)?)\s*([a-z]+))\s*`)

// parseSpan reads text such as 1 month 2 days 03:00:00.
func parseSpan(written string) (s span, err error) {
	for text := strings.ToLower(written); ; {
		m := intervalPart.FindStringSubmatch(text)
		if m == nil || m[6] != "" && units[m[6]].name == "" {
			return s, fmt.Errorf("%.63q is not an interval such as '1 day 2 hours'", written)
		}
		for _, part := range [][2]string{{m[1] + m[2], "hour"}, {m[1] + m[3], "minute"}, {m[1] + m[4], "second"}, {m[5], m[6]}} {
			// The parts that the text lacks are no numbers.
			if times, err := decimal.Parse([]byte(part[0])); err == nil {
				s = s.plus(times, units[part[1]].span())
			}
		}
		if text = text[len(m[0]):]; text == "" {
			return s, nil
		}
	}
}

func (b *binder) interval(n *node, arg *term) *term {
	if n.text == "" {
		arg = b.asText(arg)
		spans := newSetting(arg, parseSpan)
		return b.apply(n, intervalType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			s, err := spans.at(in[0], i)
			if err != nil {
				return err
			}
			return appendSpan(out, s)
		}), arg)
	}
	each := units[n.text].span()
	return b.apply(n, intervalType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		return appendSpan(out, span{}.plus(in[0].Decimal(i), each))
	}), b.cast(b.asNumber(arg), numberType))
}

// intervalSeconds gives an interval's length. A month has 30 days, but for epoch a year has 365.25.
func (b *binder) intervalSeconds(t *term, longYears bool) *term {
	return b.apply(t.node, numberType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		s := spanAt(in[0], i)
		seconds := (30*s[0].Small + s[1].Small) * table.SecondsPerDay
		if longYears {
			seconds += s[0].Small / 12 * (5.25 * table.SecondsPerDay)
		}
		out.AppendDecimal(decimal.Add(decimal.Value{Small: seconds}, decimal.Value{Small: s[2].Small, Scale: microScale}))
		return nil
	}), t)
}

// timeArithmetic binds an operator of which one side is a date, a time or an interval. It is nil for any other.
func (b *binder) timeArithmetic(n *node, sign string, x, y *term) *term {
	rank := func(t *term) int {
		return 3*count(isInstant(t.typ)) + 2*count(t.typ.Kind == table.Time) + count(isInterval(t.typ))
	}
	if rank(x) == 0 && rank(y) == 0 {
		return nil
	}
	if (sign == "+" || sign == "*") && rank(y) > rank(x) {
		x, y = y, x
	}
	direction := decimal.Value{Small: 1 - 2*int64(count(sign == "-"))}
	switch {
	case sign == "*" && isInterval(x.typ):
		return b.apply(n, intervalType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			return appendSpan(out, span{}.plus(in[1].Decimal(i), spanAt(in[0], i)))
		}), x, b.cast(b.asNumber(y), numberType))
	case sign != "+" && sign != "-":
	case isInterval(x.typ) && isInterval(y.typ):
		return b.apply(n, intervalType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			return appendSpan(out, spanAt(in[0], i).plus(direction, spanAt(in[1], i)))
		}), x, y)
	case isInterval(x.typ) && isTextOrJSON(y.typ) && sign == "+":
		return b.shift(n, y, x, 1)
	case isInterval(y.typ):
		return b.shift(n, x, y, direction.Small)
	case x.typ.Kind == table.Date && y.typ.Kind == table.Time && sign == "+":
		return b.apply(n, localType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			return appendInstant(out, in[0].Ints[i], in[1].Ints[i])
		}), x, b.cast(y, sqlTypes["time"]))
	case x.typ.Kind == table.Date && (y.typ.Kind.Numeric() || isTextOrJSON(y.typ) && (sign == "+" || isNumberText(y))):
		days := b.apply(n, table.Int32, exactKernel(sign), b.relabel(x, table.Int32), b.asInteger(y))
		return b.relabel(days, dateType)
	case sign == "-" && (x.typ.Kind == table.Date || isTextOrJSON(x.typ)) && (y.typ.Kind == table.Date || isTextOrJSON(y.typ)):
		return b.apply(n, table.Int64, exactKernel(sign), b.relabel(b.cast(x, dateType), table.Int64), b.relabel(b.cast(y, dateType), table.Int64))
	case sign == "-" && (isInstant(x.typ) || isTextOrJSON(x.typ)) && (isInstant(y.typ) || isTextOrJSON(y.typ)):
		return b.apply(n, intervalType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			micros := decimal.Add(decimal.Value{Small: in[0].Ints[i]}, decimal.Value{Small: in[1].Ints[i]}.Neg())
			day := decimal.Value{Small: microsPerDay}
			return appendSpan(out, span{1: divide(micros, day, false), 2: divide(micros, day, true)})
		}), b.cast(x, zonedType), b.cast(y, zonedType))
	}
	refuse(n, "there is no %s between %s and %s", sign, typeName(x.typ), typeName(y.typ))
	return nil
}

// isNumberText reports whether a term is constant text that spells a number.
func isNumberText(t *term) bool {
	if t.constant == nil || t.isNull() {
		return false
	}
	_, err := decimal.Parse(t.constant.At(0))
	return err == nil
}

// relabel gives the same Ints another type.
func (b *binder) relabel(t *term, to table.Type) *term {
	return b.apply(t.node, to, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Ints = append(out.Ints, in[0].Ints...)
		return nil
	}, t)
}

// shift adds an interval, or takes it away. A day that the new month lacks becomes its last.
func (b *binder) shift(n *node, x, interval *term, direction int64) *term {
	if x.typ.Kind == table.Time {
		return b.apply(n, sqlTypes["time"], eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			_, micros := table.FloorDiv(in[0].Ints[i]+direction*(in[1].Children[2].Ints[i]%microsPerDay), microsPerDay)
			out.AppendInt(micros)
			return nil
		}), b.cast(x, sqlTypes["time"]), interval)
	}
	x = b.asTimestamp(x)
	perMicro := decimal.Powers[x.typ.Scale-microScale]
	return b.apply(n, x.typ, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		days, ticks := table.FloorDiv(in[0].Ints[i], microsPerDay*perMicro)
		parts := in[1].Children
		if months := direction * parts[0].Ints[i]; months != 0 {
			year, month, day := dateOf(days).Date()
			last := time.Date(year, month+time.Month(months)+1, 0, 0, 0, 0, 0, time.UTC)
			days = last.Unix()/table.SecondsPerDay - int64(max(0, last.Day()-day))
		}
		micros := parts[2].Ints[i]
		return appendInstant(out, days+direction*(parts[1].Ints[i]+micros/microsPerDay), ticks+direction*(micros%microsPerDay)*perMicro)
	}), x, interval)
}

// appendInstant adds the Timestamp that lies some days and ticks after 1970.
func appendInstant(out *table.Vector, days, ticks int64) error {
	start, ok := decimal.MulSmall(days, table.SecondsPerDay*decimal.Powers[out.Type.Scale])
	if !ok || (start+ticks > start) != (ticks > 0) {
		return errTimeRange
	}
	out.AppendInt(start + ticks)
	return nil
}
