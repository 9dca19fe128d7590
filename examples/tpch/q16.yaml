# TPC-H query 16: how many suppliers without complaints offer each kind of part.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q16
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q16
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}
  - {name: partsupp, read: {path: $(IN)/partsupp.parquet, format: Parquet}}

  - name: wanted
    from: [part]
    select:
      where: p_size in (3, 9, 14, 19, 23, 36, 45, 49) and p_brand <> 'Brand#45' and p_type not like 'MEDIUM POLISHED%'
  - name: criticised
    from: [supplier]
    select:
      where: s_comment like '%Customer%Complaints%'
  - {name: offers, from: [partsupp, wanted], join: {key: [ps_partkey], rightKey: [p_partkey]}}
  - {name: trusted, from: [offers, criticised], join: {type: Anti, key: [ps_suppkey], rightKey: [s_suppkey]}}
  - name: counts
    from: [trusted]
    aggregate:
      key: [p_brand, p_type, p_size]
      compute: [{op: CountDistinct, field: ps_suppkey, as: supplier_cnt}]
  - name: answer
    from: [counts]
    sort:
      order: [{field: supplier_cnt, descending: true}, {field: p_brand}, {field: p_type}, {field: p_size}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
