# Each task waits for a file named after its partition, or for one named all.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: gated}
spec:
  steps:
  - name: work
    partitions: 4
    run: {script: 'until [ -e "$DAGJOB_PARTITION" ] || [ -e all ]; do sleep 0.1; done'}
