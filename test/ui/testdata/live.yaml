# prepare waits for a file of its name; then check fails, and forever runs until it is killed.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: live}
spec:
  params: {DAY: monday, API_TOKEN: hunter2}
  steps:
  - {name: numbers, range: {end: 100}, partitions: 4}
  - name: prepare
    from: [numbers]
    run: {script: "until [ -e prepare ]; do sleep 0.1; done; cat"}
  - name: forever
    from: [prepare]
    run: {script: 'if [ "$DAGJOB_PARTITION" = 0 ]; then sleep 3600; fi'}
  - {name: total, from: [forever], count: {}}
  - name: check
    from: [prepare]
    retries: 0
    run: {script: 'echo "row <b>7</b> is wrong" >&2; exit 3'}
