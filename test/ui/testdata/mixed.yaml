# One job succeeds after a retry, one reuses its cached step, and one fails before its last stage.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: mixed.run}
spec:
  steps:
  - {name: numbers, range: {end: 1000}, partitions: 6}
  - name: digits
    from: [numbers]
    run: {script: '[ "$DAGJOB_PARTITION $DAGJOB_ATTEMPT" != "2 0" ]; cut -c1'}
  - {name: counts, from: [digits], aggregate: {key: [1], compute: [{op: Count}]}, partitions: 3, speculate: false}
  - {name: out, from: [counts], save: {path: out}, speculate: false}
  - {name: total, from: [digits], count: {}, speculate: false}
  - {name: broken, run: {script: "exit 3"}, retries: 1}
  - {name: unique, from: [broken], distinct: {}, partitions: 2}
  - {name: never, from: [unique], count: {}}
