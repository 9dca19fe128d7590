# TPC-H query 11: the parts that make up more than a fraction of the value of German suppliers' stock.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q11
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q11
    FRACTION: "0.0001"  # divide it by the scale of the tables
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}
  - {name: partsupp, read: {path: $(IN)/partsupp.parquet, format: Parquet}}

  - name: germany
    from: [nation]
    select:
      where: n_name = 'GERMANY'
  - {name: german, from: [supplier, germany], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - {name: stock, from: [partsupp, german], join: {key: [ps_suppkey], rightKey: [s_suppkey]}}
  - name: values
    from: [stock]
    select:
      fields: ps_partkey, ps_supplycost * ps_availqty as worth
  - name: parts
    from: [values]
    aggregate:
      key: [ps_partkey]
      compute: [{op: Sum, field: worth, as: value}]
  - name: whole
    from: [parts]
    aggregate:
      compute: [{op: Sum, field: value, as: total}]
  - {name: compared, from: [parts, whole], join: {type: Cross}}
  - name: important
    from: [compared]
    select:
      where: value > total * cast($(FRACTION) as decimal(9, 8))
      fields: ps_partkey, value
  - name: answer
    from: [important]
    sort:
      order: [{field: value, descending: true}, {field: ps_partkey}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
