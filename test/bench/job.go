package main

import (
	"context"
	"math"

	"dagjob.dev/dagjob/test/corpus"
)

// warmUpShare of an input is enough for a peer to load and compile the code of a query.
const warmUpShare = 0.05

// job is work that both DAGJob and its peers can do, on lines or on tables.
type job interface {
	// prepare generates the inputs at a share of their size, and returns what to ask of a peer.
	prepare(ctx context.Context, b *bench, share float64) (request, error)
	// locally measures our time, once in a run.
	locally(ctx context.Context, b *bench) (*measured, error)
	// onPeer measures a peer, whose answer must equal ours.
	onPeer(ctx context.Context, b *bench, p *peer, ours *measured) (float64, error)
}

// measured holds a job's times on this machine, and our answer: a digest of lines, or a folder of Parquet.
type measured struct {
	ours   float64
	theirs map[*peer]float64
	answer corpus.Digest
	folder string
}

// warmUp has the peer run the job on a small input, unless it knows the query. It returns the request for the whole input.
func (b *bench) warmUp(ctx context.Context, p *peer, j job) (request, error) {
	small, err := j.prepare(ctx, b, warmUpShare)
	if err == nil && !p.warm[small.Query] {
		err = p.warmUp(ctx, small)
	}
	if err != nil {
		return request{}, err
	}
	return j.prepare(ctx, b, 1)
}

// withPeers measures DAGJob and the peers, each once in a run.
func (b *bench) withPeers(ctx context.Context, j job, peers ...*peer) (*measured, error) {
	m, err := j.locally(ctx, b)
	if err != nil || b.alone {
		return m, err
	}
	for _, p := range peers {
		if _, done := m.theirs[p]; done {
			continue
		}
		seconds, err := j.onPeer(ctx, b, p, m)
		if err != nil {
			return nil, err
		}
		m.theirs[p] = seconds
	}
	return m, nil
}

// againstPeers compares with Spark and DuckDB: a job's time, or the geometric mean of several.
func againstPeers(name string, lead, overDuckDB float64, jobs ...job) workload {
	return workload{name: name, jobs: jobs, run: func(ctx context.Context, b *bench, name string) error {
		ours, spark, duckdb, weight := 1.0, 1.0, 1.0, 1/float64(len(jobs))
		for _, j := range jobs {
			m, err := b.withPeers(ctx, j, b.duckdb, b.spark)
			if err != nil {
				return err
			}
			ours *= math.Pow(m.ours, weight)
			spark *= math.Pow(m.theirs[b.spark], weight)
			duckdb *= math.Pow(m.theirs[b.duckdb], weight)
		}
		if b.alone {
			b.table.alone(name, ours)
			return nil
		}
		b.table.add(row{name: name, ours: ours, peer: b.spark.name, theirs: spark, bound: lead, lead: true})
		b.table.add(row{ours: ours, peer: b.duckdb.name, theirs: duckdb, bound: overDuckDB, aim: true})
		return nil
	}}
}
