package pipeline

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform"
)

// checkedForLaterStages refuses, while its file and line are still known, a line of text that a
// later stage would refuse as broken JSON. A sink that parses the line itself needs no such check.
func (t *task) checkedForLaterStages(leg share, out table.Stream) table.Stream {
	step := &t.plan.Steps[leg.Step]
	passesOn := t.stage.Role == dag.RoleCache || t.step().Kind == dag.KindRepartition
	if step.Kind != dag.KindRead || step.Format.Type != dag.Text || !passesOn || !parsedAsJSON(t.plan, leg.Step) {
		return out
	}
	return newJSONCheck(out)
}

func newJSONCheck(out table.Stream) *jsonCheck {
	return &jsonCheck{extractor: record.NewExtractor([]dag.Field{{Path: "any"}}), Stream: out}
}

// parsedAsJSON reports whether every record of a step reaches, unchanged, one that names a path.
func parsedAsJSON(plan *dag.Plan, step int) bool {
	reached := []int{step}
	for next := 0; next < len(reached); next++ {
		for i := range plan.Steps {
			switch reader := &plan.Steps[i]; {
			case !slices.Contains(reader.From, reached[next]):
			case transform.ReadsJSON(reader), slices.ContainsFunc(reader.PartitionBy, func(f dag.Field) bool { return f.Path != "" }):
				return true
			case reader.Kind == dag.KindRepartition && !slices.Contains(reached, i):
				reached = append(reached, i)
			}
		}
	}
	return false
}

// jsonCheck is a record stream that passes on only JSON objects and blank lines.
type jsonCheck struct {
	extractor *record.Extractor
	table.Stream
}

func (c *jsonCheck) Write(batch []byte) (int, error) {
	for rest := batch; len(rest) > 0; {
		var rec []byte
		rec, rest = record.Next(rest)
		if _, err := c.extractor.Extract(rec); err != nil && !record.Blank(rec) {
			return 0, err
		}
	}
	return c.Stream.Write(batch)
}
