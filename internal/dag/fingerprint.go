package dag

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// A fingerprint stands for all that decides a result. Fingerprints are stored in statuses and name
// folders in the store, so the text that is hashed is a stored format.
//
// Every setting of a Step counts, unless its field has a fingerprint tag:
//
//	"-"   The setting does not change the step's records.
//	"v1"  The setting is part of the first format's text, which describeV1 writes.
//
// A setting adds text only when it is set, so a new one leaves the fingerprints of older manifests alone.

func (c *cutter) fingerprint() {
	steps := make([]uint64, len(c.Steps))
	for i := range c.Steps {
		step := &c.Steps[i]
		text := appendSettings(c.describeV1(step), "", reflect.ValueOf(step), false)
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

// appendSettings writes the path and value of everything in v that is set and has no tag.
// inV1 says that describeV1 has written v itself, though not what has since been added inside it.
func appendSettings(text []byte, path string, v reflect.Value, inV1 bool) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			tags := v.Type().Field(i).Tag
			if tag := tags.Get("fingerprint"); tag != "-" && !v.Field(i).IsZero() {
				key, _, _ := strings.Cut(tags.Get("cbor"), ",")
				text = appendSettings(text, path+"."+key, v.Field(i), tag == "v1" && (inV1 || path == ""))
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			text = appendSettings(text, fmt.Sprintf("%s[%d]", path, i), v.Index(i), inV1)
		}
	case reflect.Pointer:
		text = appendSettings(text, path, v.Elem(), inV1)
	default:
		if !inV1 {
			text = fmt.Appendf(text, " %s=%q", path, fmt.Sprint(v)) // fmt sorts a map's keys
		}
	}
	return text
}

// describeV1 writes the settings that the first format had. Its text for a step of that format never changes.
func (c *cutter) describeV1(s *Step) []byte {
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
	if s.Join != nil && len(s.Join.RightKey) == 0 {
		text = fmt.Appendf(text, " %s %q", s.Join.Type, s.Join.RightPrefix)
	} else if s.Join != nil {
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
