// Command bench times DAGJob beside its peers, checks that all give the same answers, and prints
// each ratio with its target. Run it from the top of the repository, with `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	only           string
	scale, other   float64
	runs           int
	huge, scale10  bool
	alone, prepare bool
	data, cli      string
	image          string
}

// bench is the state of one run.
type bench struct {
	options
	table              table
	spark, duckdb, ray *peer
	// local and sparkTasks remember the measurements that more than one row needs.
	local      map[string]*measured
	sparkTasks float64
	cluster    *cluster
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run the workloads whose name matches this regular expression")
	flag.Float64Var(&o.scale, "scale", 1, "size of the work; 1 is about 0.5 GB an input and TPC-H at scale 1, and the targets are set for it")
	flag.Float64Var(&o.other, "other-scale", 0.25, "size of the other/ inputs, relative to -scale")
	flag.IntVar(&o.runs, "runs", 2, "timed runs of each program; the best counts")
	flag.BoolVar(&o.huge, "5gb", false, "include other/5gb")
	flag.BoolVar(&o.scale10, "scale-10", false, "include the scale-10/ rows: TPC-H at ten times -scale, on two executors of 512 MiB")
	flag.BoolVar(&o.alone, "alone", false, "time only DAGJob: no peer is run, and no answer is compared with one")
	flag.BoolVar(&o.prepare, "prepare", false, "generate the inputs of the chosen workloads, and time nothing")
	flag.StringVar(&o.data, "data", "/var/tmp/dagjob-bench", "folder for the inputs, which are kept, the manifests and the outputs")
	flag.StringVar(&o.cli, "cli", "bin/dagjob", "the dagjob program to measure locally")
	flag.StringVar(&o.image, "image", "", "image with sh and tr for word count on the cluster (default: made from this machine's)")
	list := flag.Bool("list", false, "print the names of the workloads")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, *list)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, list bool) error {
	pattern, err := regexp.Compile(o.only)
	if err != nil {
		return err
	}
	all, err := workloads(o)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(all, func(w workload) bool { return !pattern.MatchString(w.name) })
	switch {
	case len(chosen) == 0:
		return fmt.Errorf("no workload matches %q; -list names them", o.only)
	case o.runs < 1 || o.scale <= 0 || o.other <= 0:
		return errors.New("-runs, -scale and -other-scale must be positive")
	case list:
		for _, w := range chosen {
			fmt.Println(w.name)
		}
		return nil
	case !o.prepare && os.Getenv("E2E_SHARED") == "" && slices.ContainsFunc(chosen, func(w workload) bool { return w.onCluster }):
		const wrapper = "hack/with-operator.sh"
		return syscall.Exec(wrapper, append([]string{wrapper}, os.Args...), os.Environ())
	}
	if o.data, err = filepath.Abs(o.data); err != nil {
		return err
	}
	if err := os.MkdirAll(o.data, 0o755); err != nil {
		return err
	}
	b := newBench(o)
	if err = b.generate(ctx, chosen); err == nil && !o.prepare {
		err = b.measure(ctx, chosen)
	}
	return errors.Join(err, b.close())
}

func newBench(o options) *bench {
	return &bench{options: o, local: map[string]*measured{}, spark: newSpark(o.data), duckdb: newDuckDB(o.data), ray: newRay(o.data)}
}

// generate makes the inputs that are missing, before anything is timed.
func (b *bench) generate(ctx context.Context, chosen []workload) error {
	for _, w := range chosen {
		shares := []float64{1, warmUpShare}
		if b.alone || w.noPeers {
			shares = shares[:1]
		}
		for _, j := range w.jobs {
			for _, share := range shares {
				if _, err := j.prepare(ctx, b, share); err != nil {
					return fmt.Errorf("the input of %s: %w", w.name, err)
				}
			}
		}
	}
	// Otherwise the first timed runs would pay for writing the inputs to disk.
	syscall.Sync()
	return nil
}

// measure goes on after a workload fails, so that one run shows all that is wrong.
func (b *bench) measure(ctx context.Context, chosen []workload) error {
	fmt.Printf("%d cores, scale %g, best of %d\n\n", runtime.NumCPU(), b.scale, b.runs)
	b.table.header()
	var failures []error
	for _, w := range chosen {
		if !strings.HasPrefix(w.name, "python/") {
			// Ray's daemons use CPU even when they are idle.
			failures = append(failures, b.ray.close())
		}
		if err := w.run(ctx, b, w.name); err != nil {
			b.table.failure(w.name)
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	b.table.footer(b.spark, b.duckdb, b.ray)
	if b.table.missed > 0 {
		failures = append(failures, fmt.Errorf("missed %d of the targets", b.table.missed))
	}
	return errors.Join(failures...)
}

func (b *bench) close() error {
	err := errors.Join(b.spark.close(), b.duckdb.close(), b.ray.close(), os.RemoveAll(b.output("")))
	if b.cluster != nil {
		err = errors.Join(err, b.cluster.Close(context.Background()))
	}
	return err
}

// output names a folder that lasts until the end of the run.
func (b *bench) output(name string) string { return filepath.Join(b.data, "out", name) }

// bestWriting is best for a program that writes to out, which it finds absent each time.
func bestWriting(runs int, out string, timed func() (float64, error)) (float64, error) {
	return best(runs, func() (float64, error) {
		if err := os.RemoveAll(out); err != nil {
			return 0, err
		}
		return timed()
	})
}

// best returns the shortest of several timed runs, in seconds.
func best(runs int, timed func() (float64, error)) (float64, error) {
	times := make([]float64, runs)
	for i := range times {
		var err error
		if times[i], err = timed(); err != nil {
			return 0, err
		}
	}
	return slices.Min(times), nil
}
