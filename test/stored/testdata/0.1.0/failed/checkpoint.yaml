apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: checkpoint, uid: checkpoint}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: numbers, range: {end: 12}, partitions: 3}
  - {name: kept, from: [numbers], checkpoint: true, run: {script: 'sh step | awk ''{print $1 % 2 "\t" $1}'''}}
  - {name: sums, from: [kept], partitions: 1, aggregate: {key: [1], compute: [{op: Sum, field: 2}]}}
  - {name: breaks, from: [sums], retries: 0, run: {script: sh step 0}}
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
    ledger: AaQBAgODpAEbe2V9CWZIdoYCgYIDIAMBBqIBG1oaZZ5HZzoTAqEBDKQBG2cqd3/oAYeYAoGCAyADAQaiARtaGmWeR2c6EwKjAQwCGNIDA6UBG8BF8dOzxhv/AoGCASADAQQBBWZGYWlsZWQEgaIBG8JEUtuOV9NOAqIBbUNvbW1hbmRGYWlsZWQCeEVzdGVwICJicmVha3MiLCBwYXJ0aXRpb24gMCBmYWlsZWQ6IHRoZSBjb21tYW5kIGVuZGVkIHdpdGggZXhpdCBjb2RlIDEF9Q==
    plan: 1d0707b58e1be73c
    protocol: 1
  message: 'step "breaks", partition 0 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 2/3
    tasks: 6/7
  reason: CommandFailed
  stages:
  - attempts: 1
    failed: 0
    id: 0
    partitions: 3
    phase: Succeeded
    running: 0
    steps:
    - numbers
    - kept
    succeeded: 3
  - attempts: 1
    failed: 0
    id: 1
    partitions: 3
    phase: Succeeded
    running: 0
    steps:
    - sums
    succeeded: 3
  - attempts: 1
    failed: 1
    id: 2
    partitions: 1
    phase: Failed
    running: 0
    steps:
    - sums
    - breaks
    - shown
    succeeded: 0
  startTime: "2027-01-04T15:34:35Z"
