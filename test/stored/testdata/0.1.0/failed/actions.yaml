apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: actions, uid: actions}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: words, items: [a, b]}
  - {name: copy, from: [words], run: {script: sh step}}
  - {name: shown, from: [copy], take: {}}
  - {name: saved, from: [copy], save: {path: out/finished}}
  - {name: breaks, after: [shown, saved], partitions: 3, retries: 0, run: {script: sh step 2}}
status:
  completionTime: "2027-01-04T15:34:35Z"
  conditions:
  - lastTransitionTime: "2027-01-04T15:34:35Z"
    message: 'step "breaks", partition 2 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Failed
  - lastTransitionTime: "2027-01-04T15:34:35Z"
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
    ledger: AaQBAgOHpAEbl+Q02pCWipsCgYICIAMBBqIBG/c/7oz97I2RAqEBAqQBG19JWlnHxh6lAoGCAiADAQaiARv3P+6M/eyNkQKhAQKlARvqv68TZDi2pwKBggIgAwEIQgACCQKmARskLJDiOdbhYwKBggMgAwEEAQVmRmFpbGVkCEIAAqQBG7HYFB3oSZ7wAwEIQgABCQKjARu6OZbtM6EdIgMBCEIAAaMBG7Og7DuKn/egAwEIQgABBIOjARv/rPrL19UmQAMCBIJhYWFioQEbwjE5RDuBs2+iARvdLLeadKnitwKiAW1Db21tYW5kRmFpbGVkAnhFc3RlcCAiYnJlYWtzIiwgcGFydGl0aW9uIDIgZmFpbGVkOiB0aGUgY29tbWFuZCBlbmRlZCB3aXRoIGV4aXQgY29kZSAxBfU=
    plan: 6503f93f02f15eef
    protocol: 1
  message: 'step "breaks", partition 2 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 3/4
    tasks: 8/9
  reason: CommandFailed
  results:
  - count: 2
    records:
    - a
    - b
    step: shown
  stages:
  - attempts: 1
    failed: 0
    id: 0
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - words
    - copy
    succeeded: 2
  - attempts: 1
    failed: 0
    id: 1
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - shown
    succeeded: 2
  - attempts: 1
    failed: 0
    id: 2
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - saved
    succeeded: 2
  - attempts: 1
    failed: 1
    id: 3
    partitions: 3
    phase: Failed
    running: 0
    steps:
    - breaks
    succeeded: 2
  startTime: "2027-01-04T15:34:35Z"
