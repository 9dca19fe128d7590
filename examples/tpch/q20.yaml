# TPC-H query 20: Canadian suppliers who stock over half a year's sales of some forest part.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q20
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q20
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: partsupp, read: {path: $(IN)/partsupp.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}

  - name: forest
    from: [part]
    select:
      where: p_name like 'forest%'
  - name: shipped
    from: [lineitem]
    select:
      where: l_shipdate between date '1994-01-01' and date '1994-12-31'
  - name: canada
    from: [nation]
    select:
      where: n_name = 'CANADA'
  - {name: stock, from: [partsupp, forest], join: {key: [ps_partkey], rightKey: [p_partkey]}}
  - {name: lines, from: [shipped, stock], join: {key: [l_partkey, l_suppkey], rightKey: [ps_partkey, ps_suppkey]}}
  - name: totals
    from: [lines]
    aggregate:
      key: [ps_partkey, ps_suppkey, ps_availqty]
      compute: [{op: Sum, field: l_quantity, as: sold}]
  - name: surplus
    from: [totals]
    select:
      where: ps_availqty > 0.5 * sold
  - {name: canadian, from: [supplier, canada], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - {name: overstocked, from: [canadian, surplus], join: {type: Semi, key: [s_suppkey], rightKey: [ps_suppkey]}}
  - name: columns
    from: [overstocked]
    select:
      fields: s_name, s_address
  - name: answer
    from: [columns]
    sort:
      order: [{field: s_name}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
