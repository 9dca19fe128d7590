package expr

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"
	// The user's image need not have a file of time zones.
	_ "time/tzdata"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/spelling"
	"dagjob.dev/dagjob/internal/table"
)

// asTimestamp gives a Timestamp of micro- or nanoseconds.
func (b *binder) asTimestamp(t *term) *term {
	t = b.asInstant(t)
	return b.cast(t, table.Type{Kind: table.Timestamp, Scale: max(t.typ.Scale, microScale), Zoned: t.typ.Zoned})
}

// dayAndMicros cuts a Date, Time or Timestamp into days since 1970 and microseconds since midnight.
func dayAndMicros(v *table.Vector, i int) (days, micros int64) {
	// The divisors are constants, which are much quicker.
	switch value := v.Ints[i]; v.Type.Scale {
	case 0:
		return value, 0
	case 3:
		days, millis := table.FloorDiv(value, microsPerDay/1000)
		return days, millis * 1000
	case microScale:
		return table.FloorDiv(value, microsPerDay)
	default:
		days, nanos := table.FloorDiv(value, microsPerDay*1000)
		return days, nanos / 1000
	}
}

func dateOf(days int64) time.Time { return time.Unix(days*table.SecondsPerDay, 0).UTC() }

// timeAt gives a Date or a Timestamp in UTC.
func timeAt(v *table.Vector, i int) time.Time {
	if v.Type.Kind == table.Date {
		return dateOf(v.Ints[i])
	}
	seconds, ticks := table.FloorDiv(v.Ints[i], decimal.Powers[v.Type.Scale])
	return time.Unix(seconds, ticks*decimal.Powers[9-v.Type.Scale]).UTC()
}

// datePart takes a number out of a date or a time.
type datePart struct {
	// Only one of the two is set.
	ofDate  func(days int64) int
	ofClock func(micros int64) int64
}

var dateParts = map[string]datePart{
	"year":        {ofDate: func(days int64) int { return dateOf(days).Year() }},
	"quarter":     {ofDate: func(days int64) int { return (int(dateOf(days).Month()) + 2) / 3 }},
	"month":       {ofDate: func(days int64) int { return int(dateOf(days).Month()) }},
	"week":        {ofDate: func(days int64) int { _, week := dateOf(days).ISOWeek(); return week }},
	"day":         {ofDate: func(days int64) int { return dateOf(days).Day() }},
	"dayofweek":   {ofDate: func(days int64) int { return int(dateOf(days).Weekday()) }},
	"isodow":      {ofDate: func(days int64) int { return daysSinceMonday(days) + 1 }},
	"dayofyear":   {ofDate: func(days int64) int { return dateOf(days).YearDay() }},
	"hour":        {ofClock: func(micros int64) int64 { return micros / 3600e6 }},
	"minute":      {ofClock: func(micros int64) int64 { return micros / 60e6 % 60 }},
	"second":      {ofClock: func(micros int64) int64 { return micros / 1e6 % 60 }},
	"millisecond": {ofClock: func(micros int64) int64 { return micros % 60e6 / 1e3 }},
	"microsecond": {ofClock: func(micros int64) int64 { return micros % 60e6 }},
}

func daysSinceMonday(days int64) int { return int(dateOf(days).Weekday()+6) % 7 }

// namedPart binds a function that is named for the part that it gives.
func (b *binder) namedPart(n *node, args []*term) *term { return b.part(n, dateParts[n.text], args[0]) }

// keptDays is a power of two.
const keptDays = 4096

func (b *binder) part(n *node, part datePart, x *term) *term {
	if x.typ.Kind != table.Time || part.ofClock == nil {
		x = b.asInstant(x)
	}
	// Most data has few different days, so the answers for the latest ones are kept.
	type answer struct {
		days  int64
		value int32
		known bool
	}
	var answers []answer
	return b.apply(n, table.Int64, func(out *table.Vector, in []*table.Vector) *valueError {
		v := in[0]
		if wanted := min(1<<bits.Len(uint(v.Len)), keptDays); len(answers) < wanted {
			answers = make([]answer, wanted)
		}
		out.Ints = table.Sized(out.Ints, v.Len)
		for i, days := range v.Ints {
			var micros int64
			if v.Type.Kind != table.Date {
				days, micros = dayAndMicros(v, i)
			}
			if part.ofDate == nil {
				out.Ints[i] = part.ofClock(micros)
				continue
			}
			kept := &answers[days&int64(len(answers)-1)]
			if kept.days != days || !kept.known {
				*kept = answer{days, int32(part.ofDate(days)), true}
			}
			out.Ints[i] = int64(kept.value)
		}
		return nil
	}, x)
}

func (b *binder) datePart(n *node, args []*term) *term {
	written, ok := b.constantText(args[0])
	name := strings.ToLower(written)
	if usual := map[string]string{"dow": "dayofweek", "doy": "dayofyear"}[name] + units[name].name; usual != "" {
		name = usual
	}
	part, known := dateParts[name]
	switch {
	case !ok:
		return nullTerm(n, table.Int64)
	case name == "epoch":
		return b.epoch(n, args[1:])
	case !known:
		refuse(args[0].node, "%.63q is not a part of a date%s", written, spelling.Hint(name, slices.Sorted(maps.Keys(dateParts))))
	}
	return b.part(n, part, args[1])
}

// unitOf reads the constant name of a unit. It is false for a null.
func (b *binder) unitOf(arg *term) (unit, bool) {
	name, ok := b.constantText(arg)
	u, known := units[strings.ToLower(name)]
	if ok && !known {
		refuse(arg.node, "%.63q is not a unit of time%s", name, spelling.Hint(name, slices.Sorted(maps.Keys(units))))
	}
	return u, ok
}

// monthsOf counts from the January of the year 0.
func monthsOf(days int64) int64 {
	year, month, _ := dateOf(days).Date()
	return 12*int64(year) + int64(month) - 1
}

func (b *binder) dateTrunc(n *node, args []*term) *term {
	u, ok := b.unitOf(args[0])
	x, result := b.asInstant(args[1]), localType
	if result.Zoned = x.typ.Zoned; !ok {
		return nullTerm(n, result)
	}
	return b.apply(n, result, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		days, micros := dayAndMicros(in[0], i)
		switch {
		case u.micros > 0:
			return appendInstant(out, days, micros-micros%u.micros)
		case u.days > 1:
			days -= int64(daysSinceMonday(days))
		case u.months == 1:
			days -= int64(dateOf(days).Day() - 1)
		case u.months > 1:
			periods, _ := table.FloorDiv(monthsOf(days), u.months)
			days = time.Date(0, time.Month(periods*u.months+1), 1, 0, 0, 0, 0, time.UTC).Unix() / table.SecondsPerDay
		}
		return appendInstant(out, days, 0)
	}), x)
}

// dateDiff counts the boundaries between two instants. For weeks it counts whole spans of seven days.
func (b *binder) dateDiff(n *node, args []*term) *term {
	u, ok := b.unitOf(args[0])
	from, to := args[1], args[2]
	if !ok {
		return nullTerm(n, table.Int64)
	}
	if from.typ.Kind != table.Time || to.typ.Kind != table.Time || u.micros == 0 {
		from, to = b.asInstant(from), b.asInstant(to)
	}
	return b.apply(n, table.Int64, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		fromDays, fromMicros := dayAndMicros(in[0], i)
		toDays, toMicros := dayAndMicros(in[1], i)
		switch {
		case u.months > 0:
			first, _ := table.FloorDiv(monthsOf(fromDays), u.months)
			last, _ := table.FloorDiv(monthsOf(toDays), u.months)
			out.AppendInt(last - first)
		case u.days > 0:
			out.AppendInt((toDays - fromDays) / u.days)
		default:
			whole, fits := decimal.MulSmall(toDays-fromDays, microsPerDay/u.micros)
			if !fits {
				return errTimeRange
			}
			out.AppendInt(whole + toMicros/u.micros - fromMicros/u.micros)
		}
		return nil
	}), from, to)
}

func (b *binder) epoch(n *node, args []*term) *term {
	x := args[0]
	if isInterval(x.typ) {
		x = b.intervalSeconds(x, true)
	} else if x.typ.Kind != table.Time {
		x = b.asInstant(x)
	}
	return b.apply(n, table.Float64, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		out.AppendFloat(exactAt(in[0], i).Float())
		return nil
	}), x)
}

func (b *binder) toTimestamp(n *node, args []*term) *term {
	return b.apply(n, zonedType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		micros := math.RoundToEven(in[0].Floats[i] * 1e6)
		if math.IsNaN(micros) || math.Abs(micros) >= 1<<63 {
			return errTimeRange
		}
		out.AppendInt(int64(micros))
		return nil
	}), b.asFloat(args[0], table.Float64))
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// Go takes these two for UTC and for the machine's zone.
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%.63q is not a time zone such as Europe/Paris or UTC", name)
	}
	return zone, nil
}

// timezone gives what clocks in a zone show at an instant, or the instant at which they show a time without a zone.
func (b *binder) timezone(n *node, args []*term) *term {
	name, x := b.asText(args[0]), b.asTimestamp(args[1])
	zones, result := newSetting(name, loadZone), x.typ
	result.Zoned = !x.typ.Zoned
	perSecond := decimal.Powers[result.Scale]
	return b.apply(n, result, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		zone, err := zones.at(in[0], i)
		if err != nil {
			return err
		}
		seconds, ticks := table.FloorDiv(in[1].Ints[i], perSecond)
		if result.Zoned {
			seconds = instantOfClock(seconds, zone)
		} else {
			seconds += offsetAt(seconds, zone)
		}
		days, seconds := table.FloorDiv(seconds, table.SecondsPerDay)
		return appendInstant(out, days, seconds*perSecond+ticks)
	}), name, x)
}

func offsetAt(seconds int64, zone *time.Location) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

// instantOfClock takes the later instant of a time that clocks show twice, and the old offset for one that they skip.
func instantOfClock(clock int64, zone *time.Location) int64 {
	if after := offsetAt(clock+table.SecondsPerDay, zone); offsetAt(clock-after, zone) == after {
		return clock - after
	}
	return clock - offsetAt(clock-table.SecondsPerDay, zone)
}
