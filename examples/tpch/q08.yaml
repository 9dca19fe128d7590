# TPC-H query 8: Brazil's share of the American market for one type of part, in two years.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q08
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q08
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}
  - {name: customer, read: {path: $(IN)/customer.parquet, format: Parquet}}
  - {name: nation, read: {path: $(IN)/nation.parquet, format: Parquet}}
  - {name: region, read: {path: $(IN)/region.parquet, format: Parquet}}
  - {name: supplier, read: {path: $(IN)/supplier.parquet, format: Parquet}}

  - name: steel
    from: [part]
    select:
      where: p_type = 'ECONOMY ANODIZED STEEL'
  - name: placed
    from: [orders]
    select:
      where: o_orderdate between date '1995-01-01' and date '1996-12-31'
  - name: america
    from: [region]
    select:
      where: r_name = 'AMERICA'
  - {name: lines, from: [lineitem, steel], join: {key: [l_partkey], rightKey: [p_partkey]}}
  - {name: with-order, from: [lines, placed], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - {name: with-customer, from: [with-order, customer], join: {key: [o_custkey], rightKey: [c_custkey]}}
  - {name: with-nation, from: [with-customer, nation], join: {key: [c_nationkey], rightKey: [n_nationkey]}}
  - {name: american, from: [with-nation, america], join: {key: [n_regionkey], rightKey: [r_regionkey]}}
  - {name: with-supplier, from: [american, supplier], join: {key: [l_suppkey], rightKey: [s_suppkey]}}
  - {name: with-origin, from: [with-supplier, nation], join: {key: [s_nationkey], rightKey: [n_nationkey]}}
  - name: sales
    from: [with-origin]
    select:
      fields: >-
        year(o_orderdate) as o_year, l_extendedprice * (1 - l_discount) as volume,
        case when n_name_right = 'BRAZIL' then l_extendedprice * (1 - l_discount) else 0 end as brazilian
  - name: totals
    from: [sales]
    aggregate:
      key: [o_year]
      compute:
      - {op: Sum, field: volume, as: market}
      - {op: Sum, field: brazilian, as: brazil}
  - name: shares
    from: [totals]
    select:
      fields: o_year, brazil / market as mkt_share
  - name: answer
    from: [shares]
    sort:
      order: [{field: o_year}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
