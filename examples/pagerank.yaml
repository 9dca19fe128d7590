# Three rounds of PageRank over lines of "source<TAB>target". A DAGJob has no loops, so the rounds
# are written out, and YAML anchors share their parts. Every round reads the cached links.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: pagerank
spec:
  params:
    IN: examples/data/links.tsv
    OUT: out/pagerank
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: edges
    read:
      path: $(IN)
  - name: degrees
    from: [edges]
    aggregate: {key: [1], compute: [{op: Count}]}
  # source, target, the source's degree
  - name: links
    from: [edges, degrees]
    join: &by-page {key: [1]}
  - name: ranks-0
    from: [degrees]
    run:
      script: awk -F '\t' '{ print $1 "\t1" }'

  - {name: joined-1, from: [links, ranks-0], join: *by-page}
  - name: shares-1
    from: [joined-1]
    # The share of 0 keeps a page that nothing links to.
    run: &share
      script: awk -F '\t' '{ printf "%s\t%.12f\n%s\t0\n", $2, $4 / $3, $1 }'
  - name: sums-1
    from: [shares-1]
    aggregate: &sum {key: [1], compute: [{op: Sum, field: 2}]}
  - name: ranks-1
    from: [sums-1]
    run: &damp
      script: awk -F '\t' '{ printf "%s\t%.12f\n", $1, 0.15 + 0.85 * $2 }'

  - {name: joined-2, from: [links, ranks-1], join: *by-page}
  - {name: shares-2, from: [joined-2], run: *share}
  - {name: sums-2, from: [shares-2], aggregate: *sum}
  - {name: ranks-2, from: [sums-2], run: *damp}

  - {name: joined-3, from: [links, ranks-2], join: *by-page}
  - {name: shares-3, from: [joined-3], run: *share}
  - {name: sums-3, from: [shares-3], aggregate: *sum}
  - {name: ranks-3, from: [sums-3], run: *damp}

  - name: out
    from: [ranks-3]
    save:
      path: $(OUT)
      overwrite: true
