//go:build integration

package local_test

import "testing"

func TestSlowPythonWorkerStartsOncePerSlot(t *testing.T) {
	s := newSandbox(t)
	r := s.local("--slots", "3", s.manifest(`
steps:
- {name: in, range: {end: 1000}, partitions: 1000}
- name: squares
  from: [in]
  run:
    persistent: true
    script: |
      #!/usr/bin/env python3
      import os, sys, time
      time.sleep(2)
      with open("starts", "a") as starts:
          print(os.environ["DAGJOB_SLOT"], file=starts)
      for line in sys.stdin:
          print(int(line) ** 2, flush=True)
- {name: sum, from: [squares], aggregate: {compute: [{op: Sum, field: 1}]}}
- {name: shown, from: [sum], take: {}}`))
	// 999 * 1000 * 1999 / 6
	s.equal("sum", r.result("shown").Records, []string{"332833500"})
	s.sameLines("starts", s.lines("starts"), sequence("%d", 3))
}

func TestWideShuffleWithFewOpenFiles(t *testing.T) {
	s := newSandbox(t)
	job := s.manifest(`
steps:
- {name: in, range: {end: 4000000}, partitions: 2000}
- {name: spread, from: [in], partitions: 2000, distinct: {}}
- {name: sum, from: [spread], aggregate: {compute: [{op: Count}, {op: Sum, field: 1}]}}
- {name: shown, from: [sum], take: {}}`)
	r := s.startProgram("sh", "-c", `ulimit -n 1024 && exec "$@"`, "sh", binary, "local", "-o", "json", "--executors", "2", "--slots", "2", job).finish(0)
	// 3999999 * 4000000 / 2
	s.equal("count and sum", r.result("shown").Records, []string{"4000000\t7999998000000"})
	for _, stage := range r.status().Stages {
		s.equal("failed tasks", stage.Failed, int32(0))
	}
}
