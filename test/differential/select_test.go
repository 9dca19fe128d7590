//go:build integration

package differential_test

import (
	"fmt"
	"slices"
	"strings"
)

// withMembers adds the members of structs, as dotted paths.
func withMembers(columns []column) []column {
	all := slices.Clone(columns)
	for _, c := range columns {
		if c.family == structs {
			all = append(all, column{name: c.name + ".age", family: integers, anyType: c.anyType}, column{name: c.name + ".nick", family: texts, anyType: c.anyType})
		}
	}
	return all
}

func canCompare(a, b column) bool {
	// DuckDB compares a decimal with a float by rounding it, and so by the float's size.
	return a.family == b.family && a.family != computed || a.family.numeric && b.family.numeric && (a.family == integers || b.family == integers)
}

func (j *job) anyCondition(columns []column, depth int) string {
	if depth > 0 && j.oneIn(2) {
		return fmt.Sprintf(pick(j, "%s and %s", "%s and %s", "(%s or %s)", "not (%s and %s)"), j.anyCondition(columns, depth-1), j.anyCondition(columns, depth-1))
	}
	c := pick(j, withMembers(columns)...)
	name, comparison := j.spelled(c), pick(j, "=", "<>", "<>", "<", "<=", ">", ">=")
	if c.inexact || len(c.family.literals) == 0 || j.oneIn(6) {
		return name + pick(j, " is null", " is not null", " is not null")
	}
	a, b := pick(j, c.family.literals...), pick(j, c.family.literals...)
	if other := pick(j, exact(columns)...); other.name != c.name && canCompare(c, other) {
		return name + " " + comparison + " " + other.name
	}
	switch j.IntN(8) {
	case 0:
		return fmt.Sprintf("%s %s (%s, %s)", name, pick(j, "in", "not in"), a, b)
	case 1:
		return fmt.Sprintf("%s %s %s and %s", name, pick(j, "between", "not between"), a, b)
	case 2:
		return fmt.Sprintf("coalesce(%s %s %s, true)", name, comparison, a)
	default:
		return name + " " + comparison + " " + a
	}
}

// anyField gives an expression, and the column that it makes. That may take the name of another.
func (j *job) anyField(columns []column) (string, column) {
	c := pick(j, withMembers(columns)...)
	made, text := c, c.name
	if made.name = j.newName("made"); len(c.family.names) > 0 && j.oneIn(2) {
		made.name = pick(j, c.family.names...)
	}
	switch {
	case j.oneIn(8):
		text, made = "1", column{name: j.newName("one"), family: integers, anyType: true}
	case j.oneIn(2) || c.inexact:
	case c.family == integers:
		text, made.anyType = pick(j, "cast(%s as bigint) + 1", "coalesce(%s, 0)", "-%s"), true
		text = fmt.Sprintf(text, c.name)
	case c.family == texts:
		text = fmt.Sprintf(pick(j, "upper(%s)", "%s || 'b'", "coalesce(%s, 'a')"), c.name)
	default:
		text, made = j.anyCondition(columns, 0), column{name: made.name + "_holds", family: booleans}
	}
	return text, made
}

func (j *job) addSelect(in input) *relation {
	var settings, fields []string
	where, columns, values := "true", slices.Clone(in.columns), names(in.columns)
	if !j.oneIn(4) {
		where = j.anyCondition(in.columns, 2)
		settings = append(settings, fmt.Sprintf("where: %q", where))
	}
	if len(settings) == 0 || !j.oneIn(3) {
		switch dropped := pick(j, in.columns...); {
		case j.oneIn(2) || len(columns) >= maxColumns || len(exact(columns)) < 2:
			columns = some(j, in.columns, 1, pick(j, 1, 5))
			fields = names(columns)
		case j.oneIn(2):
			columns = slices.DeleteFunc(columns, func(c column) bool { return c == dropped })
			fields = []string{"* exclude (" + j.spelled(dropped) + ")"}
		default:
			fields = []string{"*"}
		}
		values = names(columns)
		if text, made := j.anyField(in.columns); j.oneIn(2) {
			fields = append(fields, text+" as "+made.name)
			j.anyColumnOrder = j.anyColumnOrder || in.ofUnion && fields[0][0] == '*'
			// A later field replaces an earlier one of its name.
			if i := indexOf(columns, made.name); i >= 0 {
				columns[i], values[i] = made, fields[len(fields)-1]
			} else {
				columns, values = append(columns, made), append(values, fields[len(fields)-1])
			}
		}
		if len(exact(columns)) == 0 {
			one := column{name: j.newName("one"), family: integers, anyType: true}
			columns, values, fields = append(columns, one), append(values, "1 as "+one.name), append(fields, "1 as "+one.name)
		}
		settings = append(settings, fmt.Sprintf("fields: %q", list(fields)))
	}
	r := j.add(in.from, "select: {"+strings.Join(settings, ", ")+"}",
		fmt.Sprintf("select %s, _place from (from %s where %s)", list(values), in.name, where), columns, in.ordered)
	r.ofUnion = in.ofUnion
	return r
}

func (j *job) addProjection(in input, columns []column) *relation {
	return j.add(in.from, fmt.Sprintf("select: {fields: %q}", list(names(columns))), "from "+in.name, columns, in.ordered)
}
