package executor

import (
	"runtime"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/executor/pipeline"
	"dagjob.dev/dagjob/internal/protocol"
)

func liveHeap() int {
	// Pooled buffers survive one collection.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// A million blocks must leave room for the tasks on an executor of 256 MiB.
func TestATinyBlockTakesLittleMemory(t *testing.T) {
	const blocks, maxBytes = 30_000, 90
	e, err := newExecutor(&config{id: 1, uid: "uid", host: "127.0.0.1", scratch: t.TempDir()})
	check(t, err)
	defer e.close()
	plan := dag.Cut(pipe(numbers(1, 1), dag.Step{Kind: dag.KindDistinct}, count()), []dag.Pool{{}}, "")
	check(t, e.welcome(&protocol.Welcome{UID: "uid", Plan: plan, BlockSecret: []byte("secret")}))
	before := liveHeap()
	for p := range blocks {
		task := protocol.Task{ID: protocol.FirstTaskID(1) + protocol.TaskID(p), Partition: p}
		report := protocol.Report{Output: protocol.Output{Task: task.ID, Partition: p, Input: 1 << 63, Digest: 1 << 63, Totals: dag.Totals{Records: 1, Weight: 40}}}
		writer := e.blocks.NewWriter()
		check(t, writer.Append(0, []byte("entry")))
		check(t, writer.Finish(&report.Output))
		writer.Close()
		e.endLocked(&attempt{Assignment: pipeline.Assignment{Task: task}}, &report)
		e.outbox.Reports = nil
	}
	if each := (liveHeap() - before) / blocks; each > maxBytes {
		t.Errorf("a block takes %d bytes", each)
	}
	e.releaseLocked([]int{0})
	equal(t, "blocks and outputs after the release", e.blocks.Count()+e.held.Len(), 0)
}
