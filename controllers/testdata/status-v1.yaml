apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {namespace: ns, name: job, generation: 1}
spec:
  steps:
  - {name: nums, range: {end: 4}}
  - {name: c, from: [nums], count: {}}
status:
  observedGeneration: 1
  phase: Running
  startTime: "2027-01-01T00:00:00Z"
  progress: {stages: 0/1, tasks: 1/4, executors: 1}
  stages:
  - {id: 0, steps: [nums, c], phase: Running, attempts: 1, partitions: 4, succeeded: 1, running: 1, failed: 0}
  driver:
    format: 1
    epoch: 3
    plan: fe9f5891cdf50fdf
    protocol: 1
    executorImage: dagjob:0.1.0
    ancestors: [uid-0]
    ledger: bGVkZ2Vy
