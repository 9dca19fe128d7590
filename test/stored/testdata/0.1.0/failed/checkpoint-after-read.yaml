apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: checkpoint-after-read, uid: checkpoint-after-read}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: lines, read: {path: in}, partitions: 2}
  - {name: kept, from: [lines], checkpoint: true, run: {script: sh step}}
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
    ledger: AaQBAgODpAEbtRn5kbfYM44CgYICIAMBBqIBG35PDy85EC67AqEBBaUBG7AUvyEajHsUAoGCAiADAQQBBWZGYWlsZWSjARumwVY2a4jyMQMBBqIBG9nJBl8PxzbxAqIBAgUCBIGiARurHCPdL1lDxgKiAW1Db21tYW5kRmFpbGVkAnhFc3RlcCAiYnJlYWtzIiwgcGFydGl0aW9uIDAgZmFpbGVkOiB0aGUgY29tbWFuZCBlbmRlZCB3aXRoIGV4aXQgY29kZSAxBfU=
    plan: 7c7bb302745bedf9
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
    - kept
    succeeded: 2
  - attempts: 1
    failed: 1
    id: 1
    partitions: 2
    phase: Failed
    running: 0
    steps:
    - breaks
    - shown
    succeeded: 0
  startTime: "2027-01-04T15:34:35Z"
