# TPC-H query 15: the suppliers with the most revenue in a quarter.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q15
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q15
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}

  - name: quarter
    from: [lineitem]
    select:
      where: l_shipdate between date '1996-01-01' and date '1996-03-31'
      fields: l_suppkey, l_extendedprice * (1 - l_discount) as volume
  - name: totals
    from: [quarter]
    aggregate:
      key: [l_suppkey]
      compute: [{op: Sum, field: volume, as: total_revenue}]
  - name: compared
    from: [totals]
    window:
      compute: [{op: Max, field: total_revenue, as: most}]
  - name: best
    from: [compared]
    select:
      where: total_revenue = most
  - {name: with-supplier, from: [best, supplier], join: {key: [l_suppkey], rightKey: [s_suppkey]}}
  - name: columns
    from: [with-supplier]
    select:
      fields: s_suppkey, s_name, s_address, s_phone, total_revenue
  - name: answer
    from: [columns]
    sort:
      order: [{field: s_suppkey}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
