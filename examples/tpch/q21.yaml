# TPC-H query 21: Saudi suppliers who alone were late in finished orders that had several suppliers.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q21
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q21
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}

  - name: saudi-arabia
    from: [nation]
    select:
      where: n_name = 'SAUDI ARABIA'
  - name: late
    from: [lineitem]
    select:
      where: l_receiptdate > l_commitdate
  - name: finished
    from: [orders]
    select:
      where: o_orderstatus = 'F'
  - {name: saudi, from: [supplier, saudi-arabia], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - {name: lines, from: [late, saudi], join: {key: [l_suppkey], rightKey: [s_suppkey]}}
  - {name: waits, from: [lines, finished], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - {name: shared, from: [waits, lineitem], join: {type: Semi, key: [l_orderkey], where: l_suppkey <> l_suppkey_right}}
  - {name: alone, from: [shared, late], join: {type: Anti, key: [l_orderkey], where: l_suppkey <> l_suppkey_right}}
  - name: counts
    from: [alone]
    aggregate:
      key: [s_name]
      compute: [{op: Count, as: numwait}]
  - name: answer
    from: [counts]
    sort:
      order: [{field: numwait, descending: true}, {field: s_name}]
      limit: 100
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
