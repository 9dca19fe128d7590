package dag

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// Fingerprints are stored in statuses and name folders in the store, so what goes into one is a
// stored format: a new field may add text only when it is set.

func (c *cutter) fingerprint() {
	steps := make([]uint64, len(c.Steps))
	for i := range c.Steps {
		step := &c.Steps[i]
		text := c.describe(step)
		for _, named := range [][]int{step.From, step.Broadcast, step.After} {
			text = append(text, '|')
			for _, other := range named {
				text = fmt.Appendf(text, "%x,", steps[other])
			}
		}
		steps[i] = xxh3.Hash(text)
	}
	for id := range c.Stages {
		stage := &c.Stages[id]
		var parts []uint64
		for _, parent := range stage.Parents {
			parts = append(parts, c.Stages[parent].Fingerprint)
		}
		slices.Sort(parts)
		if stage.Step >= 0 {
			parts = append(parts, steps[stage.Step])
		}
		stage.Fingerprint = xxh3.Hash(fmt.Appendf(nil, "%s %d %x", stage.Role, stage.Side, parts))
	}
	for j := range c.Jobs {
		c.Jobs[j].Fingerprint = steps[c.Jobs[j].Step]
	}
}

// describe writes out all of a step that decides its result.
func (c *cutter) describe(s *Step) []byte {
	text := fmt.Appendf(nil, "%q %s %d %q %q %d %d %d %d", s.Name, s.Kind, s.Partitions, s.Path, s.Items, s.Start, s.End, s.Limit, s.Records)
	text = fmt.Appendf(text, " %s %q %t %s", s.Format.Type, s.Format.Delimiter, s.Format.Header, s.Format.Compression)
	fields := func(label string, fields ...Field) {
		for _, f := range fields {
			text = fmt.Appendf(text, " %s %d %q", label, f.Column, f.Path)
		}
	}
	fields("key", s.Key...)
	fields("by", s.PartitionBy...)
	for _, column := range s.Format.Columns {
		text = fmt.Appendf(text, " column %q %s", column.Name, column.Type)
	}
	for _, o := range s.Order {
		fields(fmt.Sprintf("order %t %t", o.Numeric, o.Descending), o.Field)
	}
	for _, compute := range s.Compute {
		fields(fmt.Sprintf("%s %q %t", compute.Op, compute.As, compute.Numeric), compute.Field)
	}
	if s.Join != nil {
		fields(fmt.Sprintf("%s %q", s.Join.Type, s.Join.RightPrefix), s.Join.RightKey...)
	}
	if r := s.Run; r != nil {
		text = fmt.Appendf(text, " run %q %q %q %t %d", r.Script, r.Command, r.Env, r.Persistent, r.Batch)
	}
	if s.Run != nil || s.Path != "" {
		text = fmt.Appendf(text, " pool %q", c.Pools[s.Pool].Identity)
	}
	return text
}

// Fingerprint stands for all that decides the plan's results.
func (p *Plan) Fingerprint() uint64 {
	var text []byte
	for _, stage := range p.Stages {
		text = fmt.Appendf(text, "%x,", stage.Fingerprint)
	}
	return xxh3.Hash(text)
}
