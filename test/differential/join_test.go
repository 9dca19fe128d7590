//go:build integration

package differential_test

import (
	"fmt"
	"slices"
	"strings"
)

// anyJoinKey gives up to two pairs of columns, with no column twice.
func (j *job) anyJoinKey(left, right *relation) (leftKey, rightKey []column) {
	var pairs [][2]column
	for _, l := range exact(left.columns) {
		for _, r := range exact(right.columns) {
			if canCompare(l, r) {
				pairs = append(pairs, [2]column{l, r})
			}
		}
	}
	for _, pair := range some(j, pairs, 1, pick(j, 1, 2)) {
		if !slices.Contains(leftKey, pair[0]) && !slices.Contains(rightKey, pair[1]) {
			leftKey, rightKey = append(leftKey, pair[0]), append(rightKey, pair[1])
		}
	}
	return leftKey, rightKey
}

func numbers(r *relation, columns []column) (all []string) {
	for _, c := range columns {
		all = append(all, fmt.Sprint(indexOf(r.columns, c.name)+1))
	}
	return all
}

// addJoin gives nil if it draws a join that is too large, or whose names the docs leave open.
func (j *job) addJoin(left, right *relation) *relation {
	if left == right {
		right = j.addSelect(only(left))
	}
	joinType, prefix := pick(j, "Inner", "Inner", "Left", "Left", "Right", "Full", "Semi", "Anti", "Cross"), pick(j, "", "", "r_")
	pairs := joinType != "Semi" && joinType != "Anti"
	leftKey, rightKey := j.anyJoinKey(left, right)
	if joinType == "Cross" || j.oneIn(12) {
		leftKey, rightKey = nil, nil
	}
	on, settings := []string{"true"}, []string{"type: " + joinType}
	if len(leftKey) > 0 {
		fields := func(_ *relation, key []column) []string { return names(key) }
		if j.oneIn(3) && prefix == "" && !left.ofUnion && !right.ofUnion && !j.anyColumnOrder {
			fields = numbers
		}
		settings = append(settings, fmt.Sprintf("key: [%s], rightKey: [%s]", list(fields(left, leftKey)), list(fields(right, rightKey))))
	}
	if !pairs {
		prefix = ""
	} else if prefix != "" {
		settings = append(settings, "rightPrefix: "+prefix)
	}

	// The right side takes its output names first, so that a condition can use them as they are.
	columns, values := slices.Clone(left.columns), names(left.columns)
	renamed := []string{"_place as _right_place"}
	for _, c := range right.columns {
		own, k := c.name, slices.Index(rightKey, c)
		if k >= 0 && strings.EqualFold(leftKey[k].name, own) {
			c.name = "_key_" + own
			if i := indexOf(columns, own); joinType == "Right" || joinType == "Full" {
				values[i], columns[i].anyType = fmt.Sprintf("coalesce(%s, %s) as %[1]s", columns[i].name, c.name), true
			}
		} else {
			for c.name = prefix + own; indexOf(left.columns, c.name) >= 0; {
				if c.name += "_right"; indexOf(right.columns, strings.TrimPrefix(c.name, prefix)) >= 0 {
					return nil
				}
			}
			if indexOf(columns, c.name) >= 0 {
				return nil
			}
			columns, values = append(columns, c), append(values, c.name)
		}
		if renamed = append(renamed, own+" as "+c.name); k >= 0 {
			on = append(on, leftKey[k].name+" = "+c.name)
		}
	}
	rightSide := fmt.Sprintf("(select %s from %s)", list(renamed), right.name)
	if j.count(fmt.Sprintf("(select 1 from %s join %s on %s limit %d)", left.name, rightSide, strings.Join(on, " and "), j.maxRows()+1)) > j.maxRows() {
		return nil
	}
	if j.oneIn(3) || len(leftKey) == 0 && joinType != "Cross" {
		where := j.anyCondition(columns, 1)
		on, settings = append(on, "("+where+")"), append(settings, fmt.Sprintf("where: %q", where))
	}
	if !pairs {
		columns, values = left.columns, names(left.columns)
	}
	return j.add([]*relation{left, right}, "join: {"+list(settings)+"}"+j.keyedPartitions(names(leftKey)),
		fmt.Sprintf("select %s, 0 as _place from %s %s join %s on %s", list(values), left.name, strings.Replace(joinType, "Cross", "Inner", 1), rightSide, strings.Join(on, " and ")), columns, false)
}
