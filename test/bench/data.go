package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"

	"dagjob.dev/dagjob/test/corpus"
)

// warmUpShare of an input is enough for a peer to load and compile the code of a query.
const warmUpShare = 0.05

// measured holds a data job's times on this machine, 0 for those not taken, and our answer.
type measured struct {
	ours, spark, duckdb float64
	answer              corpus.Digest
}

// prepare generates the job's inputs at a share of their size.
func (j dataJob) prepare(ctx context.Context, b *bench, share float64) (r request, err error) {
	r = request{Query: j.query.name, Out: b.output()}
	if r.In, err = j.input.Ensure(b.data, j.scale*share); err != nil {
		return r, err
	}
	switch j.query {
	case join:
		r.Right, err = corpus.Users.Ensure(b.data, j.scale*share)
	case scanParquet, scanProducts:
		r.In, err = corpus.Cached(r.In+"-parquet", func(folder string) error {
			_, err := b.duckdb.time(ctx, request{Query: "to-parquet", In: r.In, Out: folder})
			return err
		})
	}
	// Otherwise the first timed run would pay for writing the inputs to disk.
	syscall.Sync()
	return r, err
}

// produce times a program that writes to out, and digests what it wrote.
func (j dataJob) produce(b *bench, out string, timed func() (float64, error)) (float64, corpus.Digest, error) {
	seconds, err := best(b.runs, func() (float64, error) {
		if err := os.RemoveAll(out); err != nil {
			return 0, err
		}
		return timed()
	})
	if err != nil {
		return 0, corpus.Digest{}, err
	}
	digest, sorted, err := corpus.Summarize(out)
	switch {
	case err != nil:
	case digest.Records == 0:
		err = errors.New("the output is empty")
	case j.query == sortLines && !sorted:
		err = errors.New("the output is out of order")
	}
	return seconds, digest, errors.Join(err, os.RemoveAll(out))
}

// locally measures our time, once in a run.
func (j dataJob) locally(ctx context.Context, b *bench) (*measured, error) {
	if m := b.local[j.name]; m != nil {
		return m, nil
	}
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return nil, err
	}
	m := &measured{}
	m.ours, m.answer, err = j.produce(b, r.Out, func() (float64, error) {
		seconds, _, err := b.runLocal(ctx, j.name, j.query.spec(r))
		return seconds, err
	})
	if err == nil {
		b.local[j.name] = m
	}
	return m, err
}

// onPeer measures a peer, whose answer must equal ours.
func (j dataJob) onPeer(ctx context.Context, b *bench, p *peer, ours corpus.Digest) (float64, error) {
	if !p.warm[j.query.name] {
		r, err := j.prepare(ctx, b, warmUpShare)
		if err != nil {
			return 0, err
		}
		if err := p.warmUp(ctx, r); err != nil {
			return 0, err
		}
	}
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return 0, err
	}
	seconds, theirs, err := j.produce(b, r.Out, func() (float64, error) { return p.time(ctx, r) })
	if err != nil {
		return 0, fmt.Errorf("%s: %w", p.name, err)
	}
	return seconds, agree(ours, theirs, p.name)
}

func agree(ours, theirs corpus.Digest, whose string) error {
	if ours != theirs {
		return fmt.Errorf("wrong answer: %d records with digest %x, where %s has %d with %x", ours.Records, ours.Sum, whose, theirs.Records, theirs.Sum)
	}
	return nil
}

// withPeers measures all three programs, once in a run.
func (j dataJob) withPeers(ctx context.Context, b *bench) (*measured, error) {
	m, err := j.locally(ctx, b)
	if err != nil || m.spark > 0 {
		return m, err
	}
	if m.duckdb, err = j.onPeer(ctx, b, b.duckdb, m.answer); err != nil {
		return nil, err
	}
	spark, err := j.onPeer(ctx, b, b.spark, m.answer)
	if err == nil {
		m.spark = spark
	}
	return m, err
}

func (j dataJob) againstPeers(ctx context.Context, b *bench, name string) error {
	m, err := j.withPeers(ctx, b)
	if err == nil {
		m.report(&b.table, name, sparkLead)
	}
	return err
}

func (m *measured) report(t *table, name string, lead float64) {
	t.add(row{name: name, ours: m.ours, peer: "Spark", theirs: m.spark, bound: lead, lead: true})
	t.add(row{ours: m.ours, peer: "DuckDB", theirs: m.duckdb, bound: overDuckDB, aim: true})
}

func geometricMean(jobs []dataJob) func(context.Context, *bench, string) error {
	return func(ctx context.Context, b *bench, name string) error {
		mean, weight := measured{ours: 1, spark: 1, duckdb: 1}, 1/float64(len(jobs))
		for _, job := range jobs {
			m, err := job.withPeers(ctx, b)
			if err != nil {
				return fmt.Errorf("%s: %w", job.name, err)
			}
			mean.ours *= math.Pow(m.ours, weight)
			mean.spark *= math.Pow(m.spark, weight)
			mean.duckdb *= math.Pow(m.duckdb, weight)
		}
		mean.report(&b.table, name, meanSparkLead)
		return nil
	}
}
