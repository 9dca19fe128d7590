package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

var (
	//go:embed spark_peer.py
	sparkScript string
	//go:embed duckdb_peer.py
	duckdbScript string
	//go:embed ray_peer.py
	rayScript string
	//go:embed functions.py
	functionsScript string
	//go:embed compare.py
	compareScript string
)

// request is one line to a peer, which answers with the seconds that it took.
type request struct {
	Query string `json:"query"`
	In    string `json:"input,omitempty"`
	Right string `json:"right,omitempty"`
	Out   string `json:"output,omitempty"`
	Tasks int    `json:"tasks,omitempty"`
	// With SQL or a Function, In holds a TABLE.FORMAT for each table, and the output is Parquet.
	SQL      string `json:"sql,omitempty"`
	Function string `json:"function,omitempty"`
	// With TaskSeconds, Tasks records pass through two pools that sleep so long on each. The second first sleeps LoadSeconds.
	TaskSeconds float64 `json:"taskSeconds,omitempty"`
	LoadSeconds float64 `json:"loadSeconds,omitempty"`
	// Columns is the schema of a CSV or JSON table.
	Columns string `json:"columns,omitempty"`
}

// comparison is one line to DuckDB, which answers with a difference between two folders of Parquet, or "".
type comparison struct {
	Got     string `json:"got"`
	Want    string `json:"want"`
	Ordered bool   `json:"ordered"`
}

// peer is one session of another engine. It starts on first use and says its version.
type peer struct {
	name, script, folder string
	version              string
	// python returns the command that starts the peer's Python.
	python func(context.Context) ([]string, error)
	// warm holds the queries that it has run.
	warm map[string]bool

	process *exec.Cmd
	stdin   io.WriteCloser
	answers *json.Decoder
}

func newSpark(folder string) *peer {
	return &peer{name: "Spark", script: functionsScript + sparkScript, folder: folder, python: pythonOnPath, warm: map[string]bool{}}
}

func newDuckDB(folder string) *peer {
	return &peer{name: "DuckDB", script: compareScript + duckdbScript, folder: folder, python: pythonOnPath, warm: map[string]bool{}}
}

func newRay(folder string) *peer {
	return &peer{name: "Ray", script: functionsScript + rayScript, folder: folder, python: isolatedRayPython, warm: map[string]bool{}}
}

func pythonOnPath(context.Context) ([]string, error) { return []string{"python3"}, nil }

// isolatedRayPython installs Ray if it is missing. Ray opens ports that anyone could run code through, and asks cloud
// metadata servers where it is, so it gets a network of its own with only loopback. Its daemons end with the session,
// because they also get their own process namespace.
func isolatedRayPython(ctx context.Context) ([]string, error) {
	_, bin, err := timeCommand(exec.CommandContext(ctx, "hack/install.sh", "ray"))
	return []string{
		"unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc",
		"sh", "-c", `ip link set lo up && exec "$@"`, "sh", filepath.Join(strings.TrimSpace(string(bin)), "python3"),
	}, err
}

func (p *peer) logFile() string { return filepath.Join(p.folder, strings.ToLower(p.name)+".log") }

func (p *peer) start(ctx context.Context) error {
	python, err := p.python(ctx)
	if err != nil {
		return err
	}
	log, err := os.Create(p.logFile())
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.CommandContext(ctx, python[0], append(python[1:], "-c", p.script, strconv.Itoa(runtime.NumCPU()))...)
	process.Dir, process.Stderr = p.folder, log
	if p.stdin, err = process.StdinPipe(); err != nil {
		return err
	}
	stdout, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	p.process, p.answers = process, json.NewDecoder(stdout)
	return p.answers.Decode(&p.version)
}

func ask[Answer any, Question request | comparison](ctx context.Context, p *peer, question Question) (answer Answer, err error) {
	if p.process == nil {
		err = p.start(ctx)
	}
	if err == nil {
		err = json.NewEncoder(p.stdin).Encode(question)
	}
	if err == nil {
		err = p.answers.Decode(&answer)
	}
	if err != nil {
		return answer, fmt.Errorf("%s failed (see %s): %w", p.name, p.logFile(), errors.Join(err, p.close()))
	}
	return answer, nil
}

func (p *peer) time(ctx context.Context, r request) (float64, error) { return ask[float64](ctx, p, r) }

func (p *peer) warmUp(ctx context.Context, r request) error {
	_, err := p.time(ctx, r)
	p.warm[r.Query] = err == nil
	return err
}

func (p *peer) close() error {
	process := p.process
	if process == nil {
		return nil
	}
	p.process = nil
	clear(p.warm)
	return errors.Join(p.stdin.Close(), process.Wait())
}
