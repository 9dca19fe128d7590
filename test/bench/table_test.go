package main

import "testing"

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		row           row
		ratio, target string
		met           bool
	}{
		{row{ours: 2, theirs: 5, bound: 2, lead: true}, "2.50x as fast", "at least 2", true},
		{row{ours: 3, theirs: 5, bound: 2, lead: true}, "1.67x as fast", "at least 2", false},
		{row{ours: 3, theirs: 2, bound: 1.35}, "1.50x as long", "at most 1.35", false},
		{row{ours: 4, theirs: 2, bound: 1.5, allowance: 1}, "2.00x as long", "at most 2", true},
		{row{ours: 4.2, theirs: 2, bound: 1.5, allowance: 1}, "2.10x as long", "at most 2", false},
	} {
		if ratio, target, met := c.row.judge(); ratio != c.ratio || target != c.target || met != c.met {
			t.Errorf("%+v: %s, %s, met: %t", c.row, ratio, target, met)
		}
	}
}
