# TPC-H query 13: how many customers have each number of orders, leaving out special requests.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q13
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q13
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}

  - name: ordinary
    from: [orders]
    select:
      where: o_comment not like '%special%requests%'
  - {name: with-orders, from: [customer, ordinary], join: {type: Left, key: [c_custkey], rightKey: [o_custkey]}}
  - name: by-customer
    from: [with-orders]
    aggregate:
      key: [c_custkey]
      compute: [{op: Count, field: o_orderkey, as: c_count}]
  - name: by-count
    from: [by-customer]
    aggregate:
      key: [c_count]
      compute: [{op: Count, as: custdist}]
  - name: answer
    from: [by-count]
    sort:
      order: [{field: custdist, descending: true}, {field: c_count, descending: true}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
