//go:build integration

package local_test

import (
	"fmt"
	"testing"
)

func TestABadRowIsFoundInAnArrowBatch(t *testing.T) {
	s := newSandbox(t)
	const spec = `
steps:
- {name: numbers, range: {end: 40}, partitions: 1}
- {name: rows, from: [numbers], select: {fields: "cast($1 as integer) as id"}}
- name: work
  from: [rows]
  retries: 0
  %s
  run:
    format: Arrow
    persistent: true
    batch: 16
    script: |
      #!/usr/bin/env python3
      import os, sys
      import pyarrow as pa
      for batch in pa.ipc.open_stream(sys.stdin.buffer):
          if 21 in batch["id"].to_pylist():
              os._exit(9)
          with pa.ipc.new_stream(sys.stdout.buffer, batch.schema) as out:
              out.write_batch(batch)
          sys.stdout.flush()`
	r := s.local(s.manifest(fmt.Sprintf(spec, "tolerate: {inputs: 1}") + withResults))
	r.rejected(`{"id":21}`)
	s.equal("rows", s.lines("out/part-*"), without(sequence(`{"id":%d}`, 40), `{"id":21}`))

	r = s.failing(s.manifest(fmt.Sprintf(spec, "") + "\n- {name: total, from: [work], count: {}}"))
	s.contains(r.status().Message, "numbers 0 to 39, owing the answer to records 17 to 32: ")
}
