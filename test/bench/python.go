package main

import (
	"context"
	_ "embed"
	"fmt"
)

//go:embed worker.py
var workerScript string

// pythonJob passes three columns of the orders through a function of functions.py, in batches of the size that it names.
func pythonJob(function string, scale float64) tableJob {
	steps := fmt.Sprintf(`
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet, columns: [o_orderkey, o_custkey, o_comment]}}
  - {name: result, from: [orders], run: {format: Arrow, persistent: true, batch: 65536, script: %q}}`,
		"#!/usr/bin/env python3\n"+functionsScript+workerScript)
	return tableJob{name: "python/" + function, scale: scale, steps: steps + saveResult, params: map[string]string{"FUNCTION": function}, function: function}
}

// pythonWorkload holds us to the same lead over Spark and Ray Data, and so over the faster one.
func pythonWorkload(function string, lead, scale float64) workload {
	j := pythonJob(function, scale)
	return workload{name: j.name, jobs: []job{j}, run: func(ctx context.Context, b *bench, name string) error {
		m, err := b.withPeers(ctx, j, b.spark, b.ray)
		switch {
		case err != nil:
		case b.alone:
			b.table.alone(name, m.ours)
		default:
			b.table.add(row{name: name, ours: m.ours, peer: b.spark.name, theirs: m.theirs[b.spark], bound: lead, lead: true})
			b.table.add(row{ours: m.ours, peer: b.ray.name, theirs: m.theirs[b.ray], bound: lead, lead: true})
		}
		return err
	}}
}
