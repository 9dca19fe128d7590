apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: checkpoint-after-shuffle, uid: checkpoint-after-shuffle}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: words, items: [b, a, b, c]}
  - {name: unique, from: [words], partitions: 2, distinct: {}}
  - {name: kept, from: [unique], checkpoint: true, run: {script: sh step}}
  - {name: breaks, from: [kept], retries: 0, run: {script: '[ -e mended ]; cat'}}
  - {name: shown, from: [breaks], take: {}}
status:
  completionTime: "2027-01-04T15:34:35Z"
  conditions:
  - lastTransitionTime: "2027-01-04T15:34:35Z"
    message: 'step "breaks", partition 0 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Failed
  - lastTransitionTime: "2027-01-04T15:34:35Z"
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
    ledger: AaQBAgODpAEblzrSkF98yn0CgYIEIAMBBqIBG+YyG8VMO1MfAqIBBAIYZKQBG3hrlwmeSP46AoGCAiADAQaiARs20JEbA5tvyQKhAQOlARsYkMf6JIBHTAKBggIgAwEEAQVmRmFpbGVkBIGiARuxFlu3YdX7ngKiAW1Db21tYW5kRmFpbGVkAnhFc3RlcCAiYnJlYWtzIiwgcGFydGl0aW9uIDAgZmFpbGVkOiB0aGUgY29tbWFuZCBlbmRlZCB3aXRoIGV4aXQgY29kZSAxBfU=
    plan: 57bbb25306847500
    protocol: 1
  message: 'step "breaks", partition 0 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 2/3
    tasks: 6/8
  reason: CommandFailed
  stages:
  - attempts: 1
    failed: 0
    id: 0
    partitions: 4
    phase: Succeeded
    running: 0
    steps:
    - words
    - unique
    succeeded: 4
  - attempts: 1
    failed: 0
    id: 1
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - unique
    - kept
    succeeded: 2
  - attempts: 1
    failed: 1
    id: 2
    partitions: 2
    phase: Failed
    running: 0
    steps:
    - breaks
    - shown
    succeeded: 0
  startTime: "2027-01-04T15:34:35Z"
