# TPC-H query 4: a quarter's orders that had a late line, by priority.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q04
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q04
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}

  - name: quarter
    from: [orders]
    select:
      where: o_orderdate between date '1993-07-01' and date '1993-09-30'
  - name: late
    from: [lineitem]
    select:
      where: l_receiptdate > l_commitdate
  - {name: delayed, from: [quarter, late], join: {type: Semi, key: [o_orderkey], rightKey: [l_orderkey]}}
  - name: counts
    from: [delayed]
    aggregate:
      key: [o_orderpriority]
      compute: [{op: Count, as: order_count}]
  - name: answer
    from: [counts]
    sort:
      order: [{field: o_orderpriority}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
