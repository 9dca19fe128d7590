# HOT in every ten records have the same key.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: keys}
spec:
  params: {HOT: "0"}
  steps:
  - {name: numbers, range: {end: 200000}, partitions: 4}
  - name: keyed
    from: [numbers]
    run:
      script: |
        awk -v hot="$HOT" '{ print ($1 % 10 < hot ? "guest" : $1) "\t" $1 }'
  - {name: grouped, from: [keyed], group: {key: [1]}, partitions: 8}
  - {name: total, from: [grouped], count: {}}
