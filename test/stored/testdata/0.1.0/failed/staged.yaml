apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: staged, uid: staged}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: words, items: [a, b, c]}
  - {name: breaks, from: [words], retries: 0, run: {script: sh step 2}}
  - {name: saved, from: [breaks], save: {path: out/staged}}
status:
  completionTime: "2027-01-04T15:34:36Z"
  conditions:
  - lastTransitionTime: "2027-01-04T15:34:36Z"
    message: 'step "breaks", partition 2 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Failed
  - lastTransitionTime: "2027-01-04T15:34:36Z"
    message: 'step "breaks", partition 2 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Stalled
  driver:
    epoch: 1
    executorImage: dagjob:0.1.0
    format: 1
    ledger: AaQBAgOCpwEbPYuF6CmOdyUCgYIDIAMBBAEFZkZhaWxlZAhCAAIJAqMBG/Sze1sn3w2hAwEIQgABBIGiARvNaUwZvsnwUQKiAW1Db21tYW5kRmFpbGVkAnhFc3RlcCAiYnJlYWtzIiwgcGFydGl0aW9uIDIgZmFpbGVkOiB0aGUgY29tbWFuZCBlbmRlZCB3aXRoIGV4aXQgY29kZSAxBfU=
    plan: 5896b9f2a47afe8d
    protocol: 1
  message: 'step "breaks", partition 2 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 0/1
    tasks: 2/3
  reason: CommandFailed
  stages:
  - attempts: 1
    failed: 1
    id: 0
    partitions: 3
    phase: Failed
    running: 0
    steps:
    - words
    - breaks
    - saved
    succeeded: 2
  startTime: "2027-01-04T15:34:36Z"
