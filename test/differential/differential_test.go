//go:build integration

// Package differential_test runs random tables through random graphs of built-in steps, and compares
// what dagjob local saves with what DuckDB gives for the same steps in SQL.
//
//	go test -tags integration ./test/differential -seeds 500
//	go test -tags integration ./test/differential -first 17 -seeds 1 -every-step -keep /tmp/seeds
package differential_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/internal/cli"
	"dagjob.dev/dagjob/internal/pushdown"
)

var (
	firstSeed  = flag.Int("first", 0, "the first seed")
	seeds      = flag.Int("seeds", 16, "how many seeds to run")
	largeEvery = flag.Int("large-every", 30, "one seed in so many has tables that spill and fill several partitions")
	everyStep  = flag.Bool("every-step", false, "save and compare every step, to find the first that differs")
	keep       = flag.String("keep", "", "a folder in which to leave each seed's files, manifest and SQL")
)

const (
	// With roleVariable set, the test's binary is the dagjob command.
	roleVariable                  = "DIFFERENTIAL_ROLE"
	withPushdown, withoutPushdown = "pushdown", "no-pushdown"
	// patience only ends a run that hangs.
	patience = 5 * time.Minute
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		pushdown.Off = role == withoutPushdown
		os.Exit(cli.Main(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRandomJobsAgreeWithDuckDB(t *testing.T) {
	db := startDuckDB(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			j := &job{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), db: db, seed: seed, large: seed%*largeEvery == 0, dir: t.TempDir()}
			if *keep != "" {
				j.dir = filepath.Join(*keep, fmt.Sprint(seed))
				must(t, os.RemoveAll(j.dir))
			}
			defer j.query("use memory.main; drop schema seed%d cascade", seed)
			j.generate()
			j.check()
		})
	}
}

func (j *job) check() {
	j.run("roomy", withPushdown, "--executors", "1", "--slots", "2")
	j.compare("roomy")
	j.run("tight", withPushdown, "--executors", pick(j, "2", "3"), "--slots", pick(j, "1", "3"), "--memory", "16Mi")
	if diff := cmp.Diff(j.digests("roomy"), j.digests("tight")); diff != "" {
		j.Errorf("the saved bytes depend on executors, slots or memory:\n%s", diff)
	}
	if j.large {
		log, err := os.ReadFile(filepath.Join(j.dir, "tight.events"))
		must(j.T, err)
		if !regexp.MustCompile(`"spilledBytes":[1-9]`).Match(log) {
			j.Error("the tables are too small to spill")
		}
	}
	j.run("plain", withoutPushdown, "--executors", pick(j, "1", "2"), "--slots", pick(j, "1", "4"), "--memory", pick(j, "64Mi", "1Gi"))
	j.compare("plain")
}

// run saves the results under a folder of the given name.
func (j *job) run(name, role string, flags ...string) {
	ctx, cancel := context.WithTimeout(j.Context(), patience)
	defer cancel()
	self, err := os.Executable()
	must(j.T, err)
	cmd := exec.CommandContext(ctx, self, slices.Concat([]string{"local", "job.yaml", "-p", "OUT=" + name, "--event-log", name + ".events"}, flags)...)
	cmd.Dir, cmd.Env = j.dir, append(os.Environ(), roleVariable+"="+role, "TMPDIR="+j.TempDir())
	if output, err := cmd.CombinedOutput(); err != nil {
		j.Fatalf("%s %v: %v\n%s", name, flags, err, regexp.MustCompile(`(?m)^stage .*\n`).ReplaceAll(output, nil))
	}
}

func (j *job) compare(run string) {
	for _, r := range j.saved {
		if difference := j.difference(r, filepath.Join(j.dir, run, r.name)); difference != "" {
			j.Fatalf("%s: step %s: %s\n%s", run, r.name, difference, j.lineage(r))
		}
	}
}

func (j *job) digests(run string) map[string]uint64 {
	parts, err := filepath.Glob(filepath.Join(j.dir, run, "*", "part-*"))
	must(j.T, err)
	digests := map[string]uint64{}
	for _, part := range parts {
		content, err := os.ReadFile(part)
		must(j.T, err)
		digests[strings.TrimPrefix(part, filepath.Join(j.dir, run))] = xxh3.Hash(content)
	}
	return digests
}

// lineage lists the steps that lead to a relation.
func (j *job) lineage(r *relation) string {
	steps := []string{j.steps[r.step]}
	for _, step := range slices.Backward(j.steps[:r.step]) {
		name, _, _ := strings.Cut(strings.TrimPrefix(step, "  - {name: "), ",")
		if slices.ContainsFunc(steps, regexp.MustCompile(`\b`+name+`\b`).MatchString) {
			steps = slices.Insert(steps, 0, step)
		}
	}
	return strings.Join(steps, "\n")
}
