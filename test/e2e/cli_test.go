//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// background starts the CLI. The returned function gives its next line that holds a text.
func (e *env) background(args ...string) (lineWith func(text string) string) {
	e.Helper()
	command := exec.CommandContext(e.Context(), "timeout", append([]string{"180"}, e.in(cli, args...)...)...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	output, err := command.StdoutPipe()
	e.check(err)
	command.Stderr = command.Stdout
	e.check(command.Start())
	e.Cleanup(func() { _ = command.Wait() })
	lines, seen := bufio.NewScanner(output), ""
	return func(text string) string {
		e.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return lines.Text()
			}
			seen += lines.Text() + "\n"
		}
		e.Fatalf("%q never printed %q:\n%s", args, text, seen)
		return ""
	}
}

func TestSubmitPassesParamsByteForByte(t *testing.T) {
	e := parallel(t)
	const value = "it's \"quoted\"\n$(DATA) $$ $HOME `id` \\ é\n"
	j := e.build("", `
params: {VALUE: unset}
steps:
- name: echo
  partitions: 2
  run:
    script: printf %s "$VALUE" >$DATA/value-$DAGJOB_PARTITION; echo "hello from $DAGJOB_PARTITION" >&2
`)
	j.GenerateName = "generated-"
	e.run(j.manifest(), e.in(cli, "submit", "-", "-p", "VALUE="+value, "--wait")...)
	if got := e.read(e.path("value-1")); got != value {
		t.Errorf("the command got %q", got)
	}

	j = e.find(e.kubectl("get", "dagjobs", "-o", "jsonpath={.items[0].metadata.name}"))
	e.contains("the name", j.Name, "generated-")
	j.awaitNoPods()
	logs := e.dagjob("logs", j.Name, "--step", "echo", "--partition", "1")
	if !strings.Contains(logs, "hello from 1") || strings.Contains(logs, "hello from 0") {
		t.Errorf("the logs of partition 1:\n%s", logs)
	}
	plugin := e.run("", "env", "PATH="+filepath.Dir(cli)+":"+os.Getenv("PATH"), "kubectl", "dagjob", "version")
	e.contains("kubectl dagjob version", plugin, "\noperator "+strings.Fields(plugin)[1])
}

func TestFollowWatchViewAndKill(t *testing.T) {
	e := parallel(t)
	e.hold("work", 0)
	j := e.submit("endless", `
steps: [{name: work, run: {script: echo "still at it" >&2; $DATA/step}}]
finally: [{name: report, run: {script: echo $DAGJOB_PHASE >$DATA/report}}]
`)
	watching := e.background("watch", j.Name)
	e.background("logs", j.Name, "-f")("still at it")

	url := strings.TrimPrefix(e.background("ui", j.Name, "--open=false", "--port=0")("UI: "), "UI: ")
	response, err := http.Get(url)
	e.check(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	e.check(err)
	e.contains("the page", string(page), j.Name, "Executors")

	e.dagjob("kill", j.Name)
	j.awaitPhase(v1alpha1.PhaseCancelled)
	watching("Cancelled")
	e.contains("the report", e.read(e.path("report")), "Cancelled")
	if _, code := e.attempt("", e.in(cli, "watch", j.Name)...); code != 1 {
		t.Errorf("watching a cancelled DAGJob exited with %d", code)
	}
}

func TestLogETLExample(t *testing.T) {
	e := parallel(t)
	const example = "examples/log-etl.yaml"
	e.check(os.CopyFS(e.path("logs"), os.DirFS("examples/data/logs")))
	e.dagjob("submit", example, "-p", "IN=/data/logs", "-p", "OUT=/data/out", "-p", "IMAGE="+cluster.Busybox, "--wait")

	out := filepath.Join(t.TempDir(), "out")
	printed, err := exec.Command(cli, "local", example, "-p", "OUT="+out, "-o", "json").Output()
	e.check(err)
	var local v1alpha1.DAGJob
	e.check(json.Unmarshal(printed, &local))
	e.sameBytes(e.path("out"), out)
	if got := e.find("log-etl").Status.Results; len(got) == 0 || !reflect.DeepEqual(got, local.Status.Results) {
		t.Errorf("the top pages are %v, and locally %v", got, local.Status.Results)
	}
}
