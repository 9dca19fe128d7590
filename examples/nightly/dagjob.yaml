# Rolls sales up by day and shop, into one folder of CSV for each day. It uses built-in steps only,
# so it needs no image. cronjob.yaml submits it every night.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  generateName: nightly-
spec:
  params:
    IN: examples/data/sales.csv
    OUT: out/nightly
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 604800
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
    # On a cluster this puts the relative paths above on the claim.
    template:
      spec:
        containers:
        - {name: executor, workingDir: /data}
  steps:
  - name: sales
    read:
      path: $(IN)
      format: CSV
  - name: takings
    from: [sales]
    aggregate:
      key: [day, shop]
      compute:
      - {op: Count, as: sales}
      - {op: Sum, field: amount, as: total}
  # With partitionBy, overwrite replaces only the days that tonight's input has.
  - name: out
    from: [takings]
    save:
      path: $(OUT)
      format: CSV
      columns: [{name: shop}, {name: sales}, {name: total}]
      partitionBy: [day]
      overwrite: true
