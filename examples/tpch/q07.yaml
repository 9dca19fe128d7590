# TPC-H query 7: the trade between France and Germany, each way, in two years.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q07
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q07
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}

  - name: two
    from: [nation]
    select:
      where: n_name in ('FRANCE', 'GERMANY')
  - name: shipped
    from: [lineitem]
    select:
      where: l_shipdate between date '1995-01-01' and date '1996-12-31'
  - {name: sellers, from: [supplier, two], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - {name: buyers, from: [customer, two], join: {key: [c_nationkey], rightKey: [n_nationkey]}}
  - {name: sold, from: [shipped, sellers], join: {key: [l_suppkey], rightKey: [s_suppkey]}}
  - {name: with-order, from: [sold, orders], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - name: traded
    from: [with-order, buyers]
    join: {key: [o_custkey], rightKey: [c_custkey], where: n_name <> n_name_right}
  - name: sales
    from: [traded]
    select:
      fields: >-
        n_name as supp_nation, n_name_right as cust_nation, year(l_shipdate) as l_year,
        l_extendedprice * (1 - l_discount) as volume
  - name: totals
    from: [sales]
    aggregate:
      key: [supp_nation, cust_nation, l_year]
      compute: [{op: Sum, field: volume, as: revenue}]
  - name: answer
    from: [totals]
    sort:
      order: [{field: supp_nation}, {field: cust_nation}, {field: l_year}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
