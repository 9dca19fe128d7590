//go:build integration

// Package peers_test checks that partitioned results pass between `dagjob local` and Spark, DuckDB and pandas.
package peers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/cli"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
)

// actAsCommand is the variable that makes the test binary act as the dagjob command.
const actAsCommand = "PEERS_TEST_IS_DAGJOB"

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		os.Exit(cli.Main(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}
	os.Exit(m.Run())
}

// sales has the columns of SCHEMA in testdata/peers.py, and is in the order of id.
var sales = []string{
	`{"id":1,"price":1.50,"ratio":0.1,"paid":true,"at":"2024-01-31T08:00:00.5Z","note":"a, \"b\"\nc","tags":[1,null],"day":"2024-01-31","shop":"a/b=c"}`,
	`{"id":2,"price":-0.01,"ratio":1e+300,"paid":false,"at":"1969-12-31T23:59:59Z","note":"é\\x","tags":[],"day":"2024-01-31","shop":"é 5%"}`,
	`{"id":3,"price":null,"ratio":null,"paid":null,"at":null,"note":null,"tags":null,"day":"2024-01-31","shop":"a/b=c"}`,
	`{"id":9007199254740993,"price":9999999999.99,"ratio":-2.5,"paid":true,"at":"2024-02-29T00:00:00Z","note":"007","tags":[7],"day":"2024-02-29","shop":"north"}`,
}

const (
	columns = `[{name: id}, {name: price, type: "Decimal(12,2)"}, {name: ratio}, {name: paid}, {name: at, type: Timestamp}, {name: note},
		{name: tags, type: List(Int32)}, {name: day}, {name: shop}]`
	csvTypes = `{id: Int64, price: "Decimal(12,2)", ratio: Double, paid: Boolean, at: Timestamp}`
)

var tagsMember = regexp.MustCompile(`"tags":(null|\[.*?]),`)

// peers is the one Python process, and so the one Spark session, of a test.
type peers struct {
	requests *json.Encoder
	answers  *json.Decoder
}

func startPeers(t *testing.T) peers {
	python := exec.Command("python3", "testdata/peers.py")
	python.Env, python.Stderr = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "TZ=UTC"), t.Output()
	stdin, err := python.StdinPipe()
	Must(t, err)
	stdout, err := python.StdoutPipe()
	Must(t, err)
	Must(t, python.Start())
	t.Cleanup(func() {
		Must(t, stdin.Close())
		Must(t, python.Wait())
	})
	return peers{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

// ask has a tool write some rows, or else read and return those at the path.
func (p peers) ask(t *testing.T, tool, format, path string, rows ...string) []string {
	t.Helper()
	Must(t, p.requests.Encode(struct {
		Tool   string   `json:"tool"`
		Format string   `json:"format"`
		Path   string   `json:"path"`
		Rows   []string `json:"rows"`
	}{tool, format, path, rows}))
	var answer struct {
		Rows  []string
		Error string
	}
	if Must(t, p.answers.Decode(&answer)); answer.Error != "" {
		t.Fatalf("%s: %s", tool, answer.Error)
	}
	return slices.Sorted(slices.Values(answer.Rows))
}

// local runs steps, written in YAML's flow style, and returns the sorted records of the last result.
func local(t *testing.T, steps string, args ...any) []string {
	t.Helper()
	self, err := os.Executable()
	Must(t, err)
	command := exec.CommandContext(t.Context(), self, "local", "-", "-o", "json")
	command.Env = append(os.Environ(), actAsCommand+"=1")
	command.Stdin = strings.NewReader("{apiVersion: dagjob.dev/v1alpha1, kind: DAGJob, metadata: {name: test}, spec: {steps: [" + fmt.Sprintf(steps, args...) + "]}}")
	var stderr strings.Builder
	command.Stderr = &stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("dagjob local: %v\n%s", err, &stderr)
	}
	var job v1alpha1.DAGJob
	if Must(t, json.Unmarshal(printed, &job)); len(job.Status.Results) == 0 {
		return nil
	}
	return slices.Sorted(slices.Values(job.Status.Results[len(job.Status.Results)-1].Records))
}

// saveLines saves each line from a partition of its own.
func saveLines(t *testing.T, lines []string, format, path, settings string) {
	t.Helper()
	items, err := json.Marshal(lines)
	Must(t, err)
	local(t, `{name: in, items: %s}, {name: out, from: [in], save: {path: %q, format: %s, partitionBy: [day, shop], %s}}`, items, path, format, settings)
}

func TestPartitionedResults(t *testing.T) {
	p := startPeers(t)
	for _, format := range []string{"Parquet", "CSV"} {
		rows, saveSettings, readSettings := slices.Clone(sales), "columns: "+columns, ""
		if format == "CSV" {
			saveSettings, readSettings = "", "types: "+csvTypes+","
			for i := range rows {
				rows[i] = tagsMember.ReplaceAllString(rows[i], "")
			}
		}
		read := func(path, settings string) string {
			return fmt.Sprintf("{name: in, read: {path: %q, format: %s, %s %s}}", path, format, readSettings, settings)
		}
		const shown = "{name: shown, from: [in], take: {}}"
		ours := t.TempDir()
		saveLines(t, rows, format, ours, saveSettings)
		Same(t, local(t, "%s, %s", read(ours, ""), shown), rows)

		for _, tool := range []string{"Spark", "DuckDB", "pandas"} {
			t.Run(format+"/"+tool, func(t *testing.T) {
				Same(t, p.ask(t, tool, format, ours), rows)

				theirs, back, dialect := t.TempDir()+"/theirs", t.TempDir(), ""
				if p.ask(t, tool, format, theirs, rows...); tool == "Spark" && format == "CSV" {
					dialect = `escape: '\'`
				}
				Same(t, local(t, "%s, %s", read(theirs, dialect), shown), rows)
				local(t, "%s, {name: out, from: [in], save: {path: %q, format: %s, partitionBy: [day, shop]}}", read(theirs, dialect), back, format)
				Same(t, p.ask(t, tool, format, back), rows)
				if format == "CSV" {
					// Spark reads cells by position, so it matters where the folders' columns are.
					reordered := t.TempDir()
					saveLines(t, rows, format, reordered, "columns: [{name: day}, {name: id}, {name: shop}, {name: price}, {name: ratio}, {name: paid}, {name: at}, {name: note}]")
					Same(t, p.ask(t, tool, format, reordered), rows)
					return
				}

				// Lines replace one folder, and take the types of the tool's other files.
				changed := slices.Clone(rows)
				changed[3] = strings.Replace(changed[3], "9999999999.99", "2.00", 1)
				saveLines(t, []string{strings.Replace(changed[3], "2.00", "2", 1)}, format, theirs, "overwrite: true, overwriteForeign: true")
				Same(t, p.ask(t, tool, format, theirs), changed)
			})
		}
	}
}
