# TPC-H query 5: a year's revenue in each Asian nation from its own suppliers.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q05
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q05
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: region, read: {path: $(IN)/region.parquet, format: Parquet}}
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}

  - name: asia
    from: [region]
    select:
      where: r_name = 'ASIA'
  - name: placed
    from: [orders]
    select:
      where: o_orderdate between date '1994-01-01' and date '1994-12-31'
  - {name: nations, from: [nation, asia], join: {key: [n_regionkey], rightKey: [r_regionkey]}}
  - {name: buyers, from: [customer, nations], join: {key: [c_nationkey], rightKey: [n_nationkey]}}
  - {name: their-orders, from: [placed, buyers], join: {key: [o_custkey], rightKey: [c_custkey]}}
  - {name: lines, from: [lineitem, their-orders], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - {name: domestic, from: [lines, supplier], join: {key: [l_suppkey, c_nationkey], rightKey: [s_suppkey, s_nationkey]}}
  - name: sales
    from: [domestic]
    select:
      fields: n_name, l_extendedprice * (1 - l_discount) as volume
  - name: totals
    from: [sales]
    aggregate:
      key: [n_name]
      compute: [{op: Sum, field: volume, as: revenue}]
  - name: answer
    from: [totals]
    sort:
      order: [{field: revenue, descending: true}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
