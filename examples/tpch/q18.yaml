# TPC-H query 18: the dearest orders of more than 300 items, and their customers.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q18
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q18
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}

  - name: quantities
    from: [lineitem]
    aggregate:
      key: [l_orderkey]
      compute: [{op: Sum, field: l_quantity, as: quantity}]
  - name: large
    from: [quantities]
    select:
      where: quantity > 300
  - {name: with-order, from: [orders, large], join: {key: [o_orderkey], rightKey: [l_orderkey]}}
  - {name: with-customer, from: [with-order, customer], join: {key: [o_custkey], rightKey: [c_custkey]}}
  - name: columns
    from: [with-customer]
    select:
      fields: c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity
  - name: answer
    from: [columns]
    sort:
      order: [{field: o_totalprice, descending: true}, {field: o_orderdate}]
      limit: 100
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
