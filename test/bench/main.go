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
	"syscall"
)

type options struct {
	only         string
	scale, other float64
	runs         int
	huge         bool
	data, cli    string
	image        string
}

// bench is the state of one run.
type bench struct {
	options
	table         table
	spark, duckdb *peer
	// local and sparkTasks remember the measurements that more than one row needs.
	local      map[string]*measured
	sparkTasks float64
	cluster    *cluster
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run the workloads whose name matches this regular expression")
	flag.Float64Var(&o.scale, "scale", 1, "size of the work; 1 is about 0.5 GB an input, and the targets are set for it")
	flag.Float64Var(&o.other, "other-scale", 0.25, "size of the other/ inputs, relative to -scale")
	flag.IntVar(&o.runs, "runs", 2, "timed runs of each program; the best counts")
	flag.BoolVar(&o.huge, "5gb", false, "include other/5gb")
	flag.StringVar(&o.data, "data", "/var/tmp/dagjob-bench", "folder for the inputs, which are kept, the manifests and the outputs")
	flag.StringVar(&o.cli, "cli", "bin/dagjob", "the program to measure")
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
	chosen := slices.DeleteFunc(workloads(o), func(w workload) bool { return !pattern.MatchString(w.name) })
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
	case os.Getenv("E2E_SHARED") == "" && slices.ContainsFunc(chosen, func(w workload) bool { return w.onCluster }):
		const wrapper = "hack/with-operator.sh"
		return syscall.Exec(wrapper, append([]string{wrapper}, os.Args...), os.Environ())
	}
	if o.data, err = filepath.Abs(o.data); err != nil {
		return err
	}
	if err := os.MkdirAll(o.data, 0o755); err != nil {
		return err
	}
	b := &bench{options: o, local: map[string]*measured{}, spark: newSpark(o.data), duckdb: newDuckDB(o.data)}
	return errors.Join(b.measure(ctx, chosen), b.close())
}

// measure goes on after a workload fails, so that one run shows all that is wrong.
func (b *bench) measure(ctx context.Context, chosen []workload) error {
	fmt.Printf("%d cores, scale %g, best of %d\n\n", runtime.NumCPU(), b.scale, b.runs)
	b.table.header()
	var failures []error
	for _, w := range chosen {
		if err := w.run(ctx, b, w.name); err != nil {
			b.table.failure(w.name)
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	b.table.footer(b.spark, b.duckdb)
	if b.table.missed > 0 {
		failures = append(failures, fmt.Errorf("missed %d of the targets", b.table.missed))
	}
	return errors.Join(failures...)
}

func (b *bench) close() error {
	err := errors.Join(b.spark.close(), b.duckdb.close(), os.RemoveAll(b.output()))
	if b.cluster != nil {
		err = errors.Join(err, b.cluster.Close(context.Background()))
	}
	return err
}

func (b *bench) output() string { return filepath.Join(b.data, "out") }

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
