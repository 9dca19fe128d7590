apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: actions-after-shuffle, uid: actions-after-shuffle}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: lines, read: {path: in}, partitions: 2}
  - {name: sums, from: [lines], partitions: 2, aggregate: {key: [1], compute: [{op: Sum, field: 2}]}}
  - {name: shown, from: [sums], take: {}}
  - {name: saved, from: [sums], save: {path: out/sums}}
  - {name: report, from: [sums], run: {script: sh step}}
  - {name: breaks, after: [shown, saved, report], retries: 0, run: {script: sh step 0}}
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
    ledger: AaQBAgOKpAEbwm7IeVjmQjgCgYICIAMBBqIBG35PDy85EC67AqMBBQIYkwMDpAEbmIt3AB23bH0CgYICIAMBBqIBG5eHuy34vexjAqEBA6QBG0q8GSrUmxJDAoGCAiADAQaiARuXh7st+L3sYwKhAQOlARus5qEo/k5E8AKBggIgAwEIQgACCQOkARvMiX0A8kSdXAKBggIgAwEIQgACpQEbgkQApnsq4XUCgYIBIAMBBAEFZkZhaWxlZKMBG6bBVjZriPIxAwEGogEb2ckGXw/HNvECogECBQKkARs8J44y2hoaDgMBCEIAAQkDowEbslOIGImQs0QDAQhCAAGjARtjjMGBoagQ8wMBCEIAAQSEowEbZhhvOBHitGsDAwSDZWFubgk0ZWJvYgk3ZGN5CTShARvu9Cuij5bcHaEBG7J0anhiQPDtogEbaFaDqSLGlC4CogFtQ29tbWFuZEZhaWxlZAJ4RXN0ZXAgImJyZWFrcyIsIHBhcnRpdGlvbiAwIGZhaWxlZDogdGhlIGNvbW1hbmQgZW5kZWQgd2l0aCBleGl0IGNvZGUgMQX1
    plan: 50841f252d5c6273
    protocol: 1
  message: 'step "breaks", partition 0 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 5/6
    tasks: 10/11
  reason: CommandFailed
  results:
  - count: 3
    records:
    - "ann\t4"
    - "bob\t7"
    - "cy\t4"
    step: shown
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
    failed: 0
    id: 1
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - sums
    succeeded: 2
  - attempts: 1
    failed: 0
    id: 2
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - shown
    succeeded: 2
  - attempts: 1
    failed: 0
    id: 3
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - saved
    succeeded: 2
  - attempts: 1
    failed: 0
    id: 4
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - report
    succeeded: 2
  - attempts: 1
    failed: 1
    id: 5
    partitions: 1
    phase: Failed
    running: 0
    steps:
    - breaks
    succeeded: 0
  startTime: "2027-01-04T15:34:35Z"
