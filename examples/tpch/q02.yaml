# TPC-H query 2: the cheapest European suppliers of each brass part of one size.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q02
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q02
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}
  - {name: partsupp, read: {path: $(IN)/partsupp.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: region, read: {path: $(IN)/region.parquet, format: Parquet}}

  - name: brass
    from: [part]
    select:
      where: p_size = 15 and p_type like '%BRASS'
  - name: europe
    from: [region]
    select:
      where: r_name = 'EUROPE'
  - {name: offers, from: [partsupp, brass], join: {key: [ps_partkey], rightKey: [p_partkey]}}
  - {name: with-supplier, from: [offers, supplier], join: {key: [ps_suppkey], rightKey: [s_suppkey]}}
  - {name: with-nation, from: [with-supplier, nation], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - {name: european, from: [with-nation, europe], join: {key: [n_regionkey], rightKey: [r_regionkey]}}
  - name: compared
    from: [european]
    window:
      key: [p_partkey]
      compute: [{op: Min, field: ps_supplycost, as: least_cost}]
  - name: cheapest
    from: [compared]
    select:
      where: ps_supplycost = least_cost
      fields: s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
  - name: answer
    from: [cheapest]
    sort:
      order: [{field: s_acctbal, descending: true}, {field: n_name}, {field: s_name}, {field: p_partkey}]
      limit: 100
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
