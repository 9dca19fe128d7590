package local_test

import "testing"

// The last partition of the first pool ends only once the second pool has answered, so without overlap the run hangs.
func TestPoolsOverlap(t *testing.T) {
	s := newSandbox(t)
	s.local(s.manifest(`
pools: [{name: first, image: a}, {name: second, image: b}]
steps:
- {name: numbers, range: {end: 8}}
- name: decode
  from: [numbers]
  run:
    persistent: true
    script: while read n; do while [ $n = 7 ] && [ ! -e answered ]; do sleep 0.02; done; echo d$n; done
- name: model
  from: [decode]
  pool: second
  run:
    persistent: true
    script: while read n; do touch answered; echo m$n; done
- {name: out, from: [model], save: {path: out}}`))
	s.equal("the records", s.lines("out/part-*"), sequence("md%d", 8))
}
