apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: shuffle, uid: shuffle}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: lines, read: {path: in}, partitions: 2}
  - {name: sums, from: [lines], partitions: 2, aggregate: {key: [1], compute: [{op: Sum, field: 2}]}}
  - {name: breaks, from: [sums], retries: 0, run: {script: '[ -e mended ]; cat'}}
  - {name: shown, from: [breaks], take: {}}
status:
  completionTime: "2027-01-04T15:34:36Z"
  conditions:
  - lastTransitionTime: "2027-01-04T15:34:36Z"
    message: 'step "breaks", partition 0 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Failed
  - lastTransitionTime: "2027-01-04T15:34:36Z"
    message: 'step "breaks", partition 0 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Stalled
  driver:
    epoch: 1
    executorImage: dagjob:0.1.0
    format: 1
    ledger: AaQBAgODpAEbwm7IeVjmQjgCgYICIAMBBqIBG35PDy85EC67AqMBBQIYkwMDpQEbwriPjTvqCZQCgYICIAMBBAEFZkZhaWxlZKMBG6bBVjZriPIxAwEGogEb2ckGXw/HNvECogECBQIEgaIBG2LZQQbj+4C4AqIBbUNvbW1hbmRGYWlsZWQCeEVzdGVwICJicmVha3MiLCBwYXJ0aXRpb24gMCBmYWlsZWQ6IHRoZSBjb21tYW5kIGVuZGVkIHdpdGggZXhpdCBjb2RlIDEF9Q==
    plan: 5dbcbba2171f6162
    protocol: 1
  message: 'step "breaks", partition 0 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 1/2
    tasks: 2/4
  reason: CommandFailed
  stages:
  - attempts: 1
    failed: 0
    id: 0
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - lines
    - sums
    succeeded: 2
  - attempts: 1
    failed: 1
    id: 1
    partitions: 2
    phase: Failed
    running: 0
    steps:
    - sums
    - breaks
    - shown
    succeeded: 0
  startTime: "2027-01-04T15:34:36Z"
