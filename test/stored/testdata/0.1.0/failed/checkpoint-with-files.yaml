apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: checkpoint-with-files, uid: checkpoint-with-files}
spec:
  store: {path: store}
  pools: [{name: default, max: 1, image: "busybox:1.37", env: [{name: LC_ALL, value: C}]}]
  steps:
  - {name: large, run: {script: 'sh step; cd "$DAGJOB_OUTPUTS"; mkdir sub; seq 100000 >sub/numbers; : >empty'}}
  - name: kept
    partitions: 2
    broadcast: [large]
    checkpoint: true
    run:
      script: |
        sh step; cd "$DAGJOB_OUTPUTS"; mkdir $DAGJOB_PARTITION
        echo "echo tool $DAGJOB_PARTITION" >$DAGJOB_PARTITION/tool; chmod +x $DAGJOB_PARTITION/tool
  - name: breaks
    broadcast: [kept, large]
    retries: 0
    run: {script: 'sh step 0; cd "$DAGJOB_INPUTS"; kept/files/0/0/tool; kept/files/1/1/tool; tail -n 1 large/files/0/sub/numbers'}
  - {name: shown, from: [breaks], take: {}}
status:
  completionTime: "2027-01-04T16:49:27Z"
  conditions:
  - lastTransitionTime: "2027-01-04T16:49:27Z"
    message: 'step "breaks", partition 0 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Failed
  - lastTransitionTime: "2027-01-04T16:49:27Z"
    message: 'step "breaks", partition 0 failed: the command ended with exit code
      1'
    observedGeneration: 1
    reason: CommandFailed
    status: "True"
    type: Stalled
  driver:
    epoch: 1
    executorImage: ""
    format: 0
    ledger: AaQBAgODpAEbp7jKi7MI9hUCgYIBIAMBBqIBG5IF6lb2SO4VAqCkARvVZkvlshKMpAKBggIgAwEGogEb34fCyqXMtIACoKUBGz7h54Yo1zOAAoGCASADAQQBBWZGYWlsZWQEgaIBG0ILbHl/jY/oAqIBbUNvbW1hbmRGYWlsZWQCeEVzdGVwICJicmVha3MiLCBwYXJ0aXRpb24gMCBmYWlsZWQ6IHRoZSBjb21tYW5kIGVuZGVkIHdpdGggZXhpdCBjb2RlIDEF9Q==
    plan: ba97d479069b26b5
    protocol: 0
  message: 'step "breaks", partition 0 failed: the command ended with exit code 1'
  observedGeneration: 1
  phase: Failed
  progress:
    executors: 0
    stages: 2/3
    tasks: 3/4
  reason: CommandFailed
  stages:
  - attempts: 1
    failed: 0
    id: 0
    partitions: 1
    phase: Succeeded
    running: 0
    steps:
    - large
    succeeded: 1
  - attempts: 1
    failed: 0
    id: 1
    partitions: 2
    phase: Succeeded
    running: 0
    steps:
    - kept
    succeeded: 2
  - attempts: 1
    failed: 1
    id: 2
    partitions: 1
    phase: Failed
    running: 0
    steps:
    - breaks
    - shown
    succeeded: 0
  startTime: "2027-01-04T16:49:26Z"
