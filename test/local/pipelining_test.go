package local_test

import "testing"

// The first pool begins only once the second pool's command has loaded, and ends only once that has answered.
// So without overlap the run hangs.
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
    script: while read n; do while [ ! -e loads ] || { [ $n = 7 ] && [ ! -e answered ]; }; do sleep 0.02; done; echo d$n; done
- name: model
  from: [decode]
  pool: second
  run:
    persistent: true
    script: echo $DAGJOB_SLOT >>loads; while read n; do touch answered; echo m$n; done
- {name: out, from: [model], save: {path: out}}`), "--slots=1")
	s.equal("the records", s.lines("out/part-*"), sequence("md%d", 8))
	s.equal("the loads", s.lines("loads"), []string{"0"})
}
