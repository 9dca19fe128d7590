package plan

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

// scanOf tells what reaches a read, as "columns | filters".
func scanOf(p *dag.Plan, step *dag.Step) string {
	scan, columns := step.Scans[0], "*"
	if scan.Needs.Some {
		columns = strings.Join(scan.Needs.Names, " ")
	}
	var filters []string
	for _, filter := range scan.Filters {
		text := strings.NewReplacer("(", "", ")", "").Replace(filter.Where.Text)
		for _, read := range filter.Unless {
			text += " unless " + p.Steps[read].Name
		}
		filters = append(filters, text)
	}
	return strings.TrimSpace(columns + " | " + strings.Join(filters, "; "))
}

func TestColumnsAndFiltersReachTheirReads(t *testing.T) {
	const count, joined = "{name: n, from: [s], count: {}}", "{name: j, from: [a, b], join: {key: [id], type: %s}}, {name: s, from: [j], select: {where: x > 1}}, "
	for _, c := range []struct{ steps, a, b string }{
		{"{name: s, from: [a, b], select: {where: x > 1 and Y.z < 2}}, " + count, "x y y.z | x > 1; Y.z < 2", "x y y.z | x > 1; Y.z < 2"},
		{"{name: s, from: [a, b], select: {where: $1 > 1}}, " + count, "* |", "* |"},
		{"{name: r, from: [a, b], select: {fields: 'x as y, x + 1 as z'}}, {name: s, from: [r], select: {where: y > 1 and z > 1}}, " + count, "x | x > 1", "x | x > 1"},
		{"{name: r, from: [a], sort: {order: [{field: k}]}}, {name: top, from: [b], sort: {order: [{field: k}], limit: 1}}, {name: s, from: [r, top], select: {where: x > 1}}, " + count, "k x | x > 1", "k x |"},
		{fmt.Sprintf(joined, "Inner") + count, "id x | x > 1", "id x | x > 1 unless a"},
		{fmt.Sprintf(joined, "Left") + count, "id x | x > 1", "id x |"},
		{fmt.Sprintf(joined, "Right") + count, "id x |", "id x | x > 1 unless a"},
		{fmt.Sprintf(joined, "Full") + count, "id x |", "id x |"},
		{fmt.Sprintf(joined, "Anti") + count, "id x | x > 1", "id |"},
		{"{name: j, from: [a, b], join: {key: [id]}}, {name: s, from: [j], select: {where: x_right > 1}}, " + count, "id x x_right | x_right > 1", "id x x_right | x_right > 1 unless a"},
		{"{name: s, from: [a, b], select: {where: x > 1}}, {name: t, from: [a], select: {where: y > 1}}, {name: u, from: [t, b], count: {}}, " + count, "x y | x > 1 or y > 1", "x |"},
		{"{name: r, from: [a, b], select: {where: y > 1}, checkpoint: true}, {name: s, from: [r], select: {where: x > 1}}, " + count, "* | y > 1", "* | y > 1"},
	} {
		var spec v1alpha1.DAGJobSpec
		manifest := "{store: {path: /s}, steps: [{name: a, read: {path: a, format: Parquet}}, {name: b, read: {path: b, format: Parquet}}, " + c.steps + "]}"
		if err := yaml.UnmarshalStrict([]byte(manifest), &spec); err != nil {
			t.Fatal(err)
		}
		p, err := Build(&spec)
		if err != nil {
			t.Fatal(err)
		}
		if a, b := scanOf(p, &p.Steps[0]), scanOf(p, &p.Steps[1]); a != c.a || b != c.b {
			t.Errorf("%s\n got %q and %q\nwant %q and %q", c.steps, a, b, c.a, c.b)
		}
	}
}
