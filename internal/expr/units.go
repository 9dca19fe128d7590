package expr

import "strings"

// unit is a part of a date or a time.
type unit struct {
	name string
	// One of these is the unit's length, if it has one.
	months, days, micros int64
}

// units holds the units by all their names.
var units = func() map[string]unit {
	all := map[string]unit{}
	for names, u := range map[string]unit{
		"millennium millennia": {months: 12000}, "century centuries": {months: 1200}, "decade decades": {months: 120},
		"year years yr yrs y": {months: 12}, "quarter quarters": {months: 3}, "month months mon mons": {months: 1},
		"week weeks w weekofyear": {days: 7}, "day days d dayofmonth": {days: 1},
		"hour hours hr hrs h": {micros: 3600e6}, "minute minutes min mins m": {micros: 60e6}, "second seconds sec secs s": {micros: 1e6},
		"millisecond milliseconds ms msec": {micros: 1e3}, "microsecond microseconds us usec": {micros: 1},
	} {
		u.name, _, _ = strings.Cut(names, " ")
		for name := range strings.FieldsSeq(names) {
			all[name] = u
		}
	}
	return all
}()
