# Counts words, saves every count and shows the five commonest.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: wordcount
spec:
  params:
    IN: examples/data/books
    OUT: out/wordcount
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: lines
    read:
      path: $(IN)/*.txt
  - name: words
    from: [lines]
    run:
      script: |
        export LC_ALL=C
        tr 'A-Z' 'a-z' | tr -cs 'a-z' '\n' | sed '/^$/d'
  - name: counts
    from: [words]
    aggregate:
      key: [1]
      compute: [{op: Count}]
  - name: out
    from: [counts]
    save:
      path: $(OUT)
      overwrite: true
  - name: ranked
    from: [counts]
    sort:
      order: [{field: 2, numeric: true, descending: true}, {field: 1}]
      limit: 5
  - name: commonest
    from: [ranked]
    take: {}
