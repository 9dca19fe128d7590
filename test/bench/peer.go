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
)

// request is one line to a peer, which answers with the seconds that it took.
type request struct {
	Query string `json:"query"`
	In    string `json:"input"`
	Right string `json:"right"`
	Out   string `json:"output"`
	Tasks int    `json:"tasks"`
}

// peer is one session of another engine. It starts on first use and says its version.
type peer struct {
	name, script, folder string
	version              string
	// warm holds the queries that it has run.
	warm map[string]bool

	process *exec.Cmd
	stdin   io.WriteCloser
	answers *json.Decoder
}

func newSpark(folder string) *peer {
	return &peer{name: "Spark", script: sparkScript, folder: folder, warm: map[string]bool{}}
}

func newDuckDB(folder string) *peer {
	return &peer{name: "DuckDB", script: duckdbScript, folder: folder, warm: map[string]bool{}}
}

func (p *peer) logFile() string { return filepath.Join(p.folder, strings.ToLower(p.name)+".log") }

func (p *peer) start(ctx context.Context) error {
	log, err := os.Create(p.logFile())
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.CommandContext(ctx, "python3", "-c", p.script, strconv.Itoa(runtime.NumCPU()))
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

func (p *peer) time(ctx context.Context, r request) (seconds float64, err error) {
	if p.process == nil {
		err = p.start(ctx)
	}
	if err == nil {
		err = json.NewEncoder(p.stdin).Encode(r)
	}
	if err == nil {
		err = p.answers.Decode(&seconds)
	}
	if err != nil {
		return 0, fmt.Errorf("%s failed (see %s): %w", p.name, p.logFile(), errors.Join(err, p.close()))
	}
	return seconds, nil
}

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
