# TPC-H query 17: the yearly revenue from unusually small orders of some parts.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q17
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q17
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}

  - name: boxes
    from: [part]
    select:
      where: p_brand = 'Brand#23' and p_container = 'MED BOX'
  - {name: lines, from: [lineitem, boxes], join: {key: [l_partkey], rightKey: [p_partkey]}}
  - name: compared
    from: [lines]
    window:
      key: [l_partkey]
      compute: [{op: Mean, field: l_quantity, as: usual}]
  - name: small
    from: [compared]
    select:
      where: l_quantity < 0.2 * usual
  - name: total
    from: [small]
    aggregate:
      compute: [{op: Sum, field: l_extendedprice, as: revenue}]
  - name: answer
    from: [total]
    select:
      fields: revenue / 7 as avg_yearly
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
