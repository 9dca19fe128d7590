# Rolls sales up by day and shop every night, into one folder of CSV for each day. It uses built-in
# steps only, so it needs no image. Install it with kubectl apply, or run it once with dagjob local.
apiVersion: dagjob.dev/v1alpha1
kind: CronDAGJob
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 7
  jobTemplate:
    spec:
      params:
        IN: examples/data/sales.csv
        OUT: out/nightly
      activeDeadlineSeconds: 3600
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
