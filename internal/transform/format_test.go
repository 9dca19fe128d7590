package transform

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
)

// storedShuffle is the map side of a shuffle as an earlier release left it in the store.
type storedShuffle struct {
	Blocks  memoryBlocks
	Summary dag.Summary
}

var storedSteps = map[string]dag.Step{
	"aggregate":   aggregateStep(columns(1), second, allOps...),
	"sort":        {Kind: dag.KindSort, Order: []dag.Order{{Field: second, Numeric: true, Descending: true}}, Partitions: 2},
	"group":       {Kind: dag.KindGroup, Key: columns(1), Order: []dag.Order{{Field: second}}},
	"distinct":    {Kind: dag.KindDistinct, Key: columns(1)},
	"repartition": {Kind: dag.KindRepartition, Records: 3},
	"join":        joinStep(dag.JoinAnti, columns(2), columns(1), ""),
}

const storedInput = "b\t1e30\na\t-2.5\nb\t1\n\t7"

// A stored block may be read beside a recomputed one, so this also pins the hash and the keys.
func TestReadsFormatVersion1(t *testing.T) {
	data, err := os.ReadFile("testdata/blocks-v1.json")
	must(err)
	var stored map[string][]storedShuffle
	must(json.Unmarshal(data, &stored))
	for name, step := range storedSteps {
		t.Run(name, func(t *testing.T) {
			if step.Kind == dag.KindAggregate {
				step.Partitions = dag.AutoBuckets
			}
			s, input := newShuffle(t, step, fixed(ample)), strings.Split(storedInput, "\n")
			var sides []Side
			var inputs []table
			for i, side := range stored[name] {
				fresh := memoryBlock{}
				totals, err := s.mapTask(NewMapper(s.task(1, 2), i, fresh), input)
				must(err)
				side.Summary.Totals.Merge(totals)
				sides, inputs = append(sides, Side{append(side.Blocks, fresh), side.Summary}), append(inputs, table{input, input})
			}
			must(s.reduce(t.Context(), sides))
			equal(t, mustRun(t, step, fixed(ample), inputs...).Output.flat(), s.Output.flat())
		})
	}
}
