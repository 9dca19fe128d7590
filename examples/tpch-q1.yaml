# In the style of TPC-H Q1: a pricing summary by return flag and line status.
# lineitem.tbl: order|quantity|price|discount|tax|return flag|line status|ship date
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q1
spec:
  params:
    IN: examples/data/tpch
    SHIPPED_BY: "1995-07-01"
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: lineitem
    read:
      path: $(IN)/lineitem.tbl
  # flag, status, quantity, price, discounted price, charge, discount
  - name: shipped
    from: [lineitem]
    run:
      script: |
        awk -F '|' '$8 <= ENVIRON["SHIPPED_BY"] {
          printf "%s\t%s\t%s\t%s\t%.4f\t%.6f\t%s\n", $6, $7, $2, $3, $3 * (1 - $4), $3 * (1 - $4) * (1 + $5), $4
        }'
  - name: totals
    from: [shipped]
    aggregate:
      key: [1, 2]
      compute:
      - {op: Sum, field: 3}
      - {op: Sum, field: 4}
      - {op: Sum, field: 5}
      - {op: Sum, field: 6}
      - {op: Mean, field: 3}
      - {op: Mean, field: 4}
      - {op: Mean, field: 7}
      - {op: Count}
  - name: ordered
    from: [totals]
    sort:
      order: [{field: 1}, {field: 2}]
  - name: summary
    from: [ordered]
    take: {}
