package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const (
	executorMemory = "512Mi"
	podLimits      = "limits: {memory: " + executorMemory + "}"
	noWork         = `
  steps:
  - {name: two, range: {end: 2}}
  - {name: total, from: [two], count: {}}`
)

// timer runs a job on two small executors, and returns its seconds and the folder of its answer.
type timer func(j tableJob, runs int) (float64, string, error)

// growthWorkloads compare the time per byte of each query on large tables with that on small ones.
// A local executor keeps to its memory by itself. On the cluster, the kernel holds it to that.
func growthWorkloads(small, large []tableJob) (all []workload) {
	small, large = slices.Clone(small), slices.Clone(large)
	inputs := []job{small[0], large[0]}
	for i := range large {
		// The names keep the manifests and answers apart from those of the tpch/ rows.
		name := "scale-10/" + path.Base(large[i].name)
		small[i].name, large[i].name = name+"-small", name
		all = append(all, workload{name: name, jobs: inputs, noPeers: true, run: func(ctx context.Context, b *bench, name string) error {
			return b.growth(ctx, name, small[i:i+1], large[i:i+1], func(j tableJob, runs int) (float64, string, error) {
				return j.timeLocally(ctx, b, runs, "--executors", "2", "--memory", executorMemory)
			})
		}})
	}
	return append(all, workload{name: "scale-10/cluster", onCluster: true, jobs: inputs, noPeers: true, run: func(ctx context.Context, b *bench, name string) error {
		c, err := b.connect(ctx)
		if err != nil {
			return err
		}
		// Starting the pods takes longer than a small query, and would hide any growth.
		start, err := best(latencyRuns, func() (float64, error) { return c.time(ctx, manifest(twoExecutors(c.Busybox, podLimits)+noWork)) })
		if err != nil {
			return err
		}
		return b.growth(ctx, name, small, large, func(j tableJob, runs int) (float64, string, error) {
			seconds, answer, err := j.onCluster(ctx, b, runs, podLimits)
			return seconds - start, answer, err
		})
	}})
}

// growth adds a row for the total time of some queries. Each large one runs once, and DuckDB checks its answer.
func (b *bench) growth(ctx context.Context, name string, small, large []tableJob, time timer) error {
	var smallSeconds, largeSeconds float64
	for i, j := range large {
		short, _, err := time(small[i], b.runs)
		if err != nil {
			return err
		}
		long, answer, err := time(j, 1)
		if err == nil && !b.alone {
			_, err = j.checkAgainst(ctx, b, b.duckdb, 1, answer)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path.Base(j.name), err)
		}
		smallSeconds, largeSeconds = smallSeconds+short, largeSeconds+long
	}
	if smallSeconds <= 0 {
		return errors.New("the small queries took no longer than a DAGJob with no work")
	}
	smallBytes, smallErr := small[0].inputBytes(ctx, b)
	largeBytes, largeErr := large[0].inputBytes(ctx, b)
	if err := errors.Join(smallErr, largeErr); err != nil {
		return err
	}
	b.table.add(row{name: name, ours: largeSeconds, peer: "pro rata", theirs: smallSeconds * largeBytes / smallBytes, bound: timePerByte})
	return nil
}

func (j tableJob) inputBytes(ctx context.Context, b *bench) (bytes float64, err error) {
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return 0, err
	}
	files, err := os.ReadDir(r.In)
	for _, file := range files {
		info, err := os.Stat(filepath.Join(r.In, file.Name()))
		if err != nil {
			return 0, err
		}
		bytes += float64(info.Size())
	}
	return bytes, err
}
