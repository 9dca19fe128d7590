# TPC-H query 10: the twenty customers who returned the most of a quarter's orders.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q10
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q10
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}

  - name: returned
    from: [lineitem]
    select:
      where: l_returnflag = 'R'
      fields: l_orderkey, l_extendedprice * (1 - l_discount) as volume
  - name: quarter
    from: [orders]
    select:
      where: o_orderdate between date '1993-10-01' and date '1993-12-31'
  - {name: lines, from: [returned, quarter], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - {name: with-customer, from: [lines, customer], join: {key: [o_custkey], rightKey: [c_custkey]}}
  - {name: with-nation, from: [with-customer, nation], join: {key: [c_nationkey], rightKey: [n_nationkey]}}
  - name: totals
    from: [with-nation]
    aggregate:
      key: [c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment]
      compute: [{op: Sum, field: volume, as: revenue}]
  - name: columns
    from: [totals]
    select:
      fields: c_custkey, c_name, revenue, c_acctbal, n_name, c_address, c_phone, c_comment
  - name: answer
    from: [columns]
    sort:
      order: [{field: revenue, descending: true}]
      limit: 20
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
