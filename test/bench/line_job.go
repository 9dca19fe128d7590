package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"dagjob.dev/dagjob/test/corpus"
)

// prepare generates the job's inputs at a share of their size.
func (j dataJob) prepare(ctx context.Context, b *bench, share float64) (r request, err error) {
	r = request{Query: j.query.name, Out: b.output("lines")}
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
	return r, err
}

// produce times a program that writes to out, and digests what it wrote.
func (j dataJob) produce(b *bench, out string, timed func() (float64, error)) (float64, corpus.Digest, error) {
	seconds, err := bestWriting(b.runs, out, timed)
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
	m := &measured{theirs: map[*peer]float64{}}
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
func (j dataJob) onPeer(ctx context.Context, b *bench, p *peer, ours *measured) (float64, error) {
	r, err := b.warmUp(ctx, p, j)
	if err != nil {
		return 0, err
	}
	seconds, theirs, err := j.produce(b, r.Out, func() (float64, error) { return p.time(ctx, r) })
	if err != nil {
		return 0, fmt.Errorf("%s: %w", p.name, err)
	}
	return seconds, agree(ours.answer, theirs, p.name)
}

func agree(ours, theirs corpus.Digest, whose string) error {
	if ours != theirs {
		return fmt.Errorf("wrong answer: %d records with digest %x, where %s has %d with %x", ours.Records, ours.Sum, whose, theirs.Records, theirs.Sum)
	}
	return nil
}
