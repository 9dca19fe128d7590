# TPC-H query 9: the profit on green parts, by the supplier's nation and the year.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q09
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q09
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: partsupp, read: {path: $(IN)/partsupp.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}

  - name: green
    from: [part]
    select:
      where: p_name like '%green%'
  - {name: lines, from: [lineitem, green], join: {key: [l_partkey], rightKey: [p_partkey]}}
  - {name: with-cost, from: [lines, partsupp], join: {key: [l_partkey, l_suppkey], rightKey: [ps_partkey, ps_suppkey]}}
  - {name: with-order, from: [with-cost, orders], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - {name: with-supplier, from: [with-order, supplier], join: {key: [l_suppkey], rightKey: [s_suppkey]}}
  - {name: with-nation, from: [with-supplier, nation], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - name: profits
    from: [with-nation]
    select:
      fields: >-
        n_name as nation, year(o_orderdate) as o_year,
        l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity as profit
  - name: totals
    from: [profits]
    aggregate:
      key: [nation, o_year]
      compute: [{op: Sum, field: profit, as: sum_profit}]
  - name: answer
    from: [totals]
    sort:
      order: [{field: nation}, {field: o_year, descending: true}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
