# TPC-H query 3: the ten orders of a market segment with the most revenue still to ship.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q03
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q03
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}

  - name: builders
    from: [customer]
    select:
      where: c_mktsegment = 'BUILDING'
  - name: placed
    from: [orders]
    select:
      where: o_orderdate < date '1995-03-15'
  - name: unshipped
    from: [lineitem]
    select:
      where: l_shipdate > date '1995-03-15'
      fields: l_orderkey, l_extendedprice * (1 - l_discount) as volume
  - {name: wanted, from: [placed, builders], join: {key: [o_custkey], rightKey: [c_custkey]}}
  - {name: lines, from: [unshipped, wanted], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - name: totals
    from: [lines]
    aggregate:
      key: [l_orderkey, o_orderdate, o_shippriority]
      compute: [{op: Sum, field: volume, as: revenue}]
  - name: columns
    from: [totals]
    select:
      fields: l_orderkey, revenue, o_orderdate, o_shippriority
  - name: answer
    from: [columns]
    sort:
      order: [{field: revenue, descending: true}, {field: o_orderdate}]
      limit: 10
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
