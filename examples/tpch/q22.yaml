# TPC-H query 22: customers in seven countries who have a high balance and no orders.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q22
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q22
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}

  - name: abroad
    from: [customer]
    select:
      where: substring(c_phone, 1, 2) in ('13', '17', '18', '23', '29', '30', '31')
      fields: c_custkey, c_acctbal, substring(c_phone, 1, 2) as cntrycode
  - name: in-credit
    from: [abroad]
    select:
      where: c_acctbal > 0
  - name: mean
    from: [in-credit]
    aggregate:
      compute: [{op: Mean, field: c_acctbal, as: usual}]
  - {name: rich, from: [abroad, mean], join: {type: Cross, where: c_acctbal > usual}}
  - {name: idle, from: [rich, orders], join: {type: Anti, key: [c_custkey], rightKey: [o_custkey]}}
  - name: totals
    from: [idle]
    aggregate:
      key: [cntrycode]
      compute:
      - {op: Count, as: numcust}
      - {op: Sum, field: c_acctbal, as: totacctbal}
  - name: answer
    from: [totals]
    sort:
      order: [{field: cntrycode}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
