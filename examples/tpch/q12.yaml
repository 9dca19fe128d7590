# TPC-H query 12: a year's late deliveries by mail and by ship, of urgent orders and of others.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q12
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q12
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}

  - name: late
    from: [lineitem]
    select:
      where: >-
        l_shipmode in ('MAIL', 'SHIP') and l_shipdate < l_commitdate and l_commitdate < l_receiptdate
        and l_receiptdate between date '1994-01-01' and date '1994-12-31'
  - {name: with-order, from: [late, orders], join: {key: [l_orderkey], rightKey: [o_orderkey]}}
  - name: marked
    from: [with-order]
    select:
      fields: >-
        l_shipmode,
        case when o_orderpriority in ('1-URGENT', '2-HIGH') then 1 else 0 end as high,
        case when o_orderpriority in ('1-URGENT', '2-HIGH') then 0 else 1 end as low
  - name: counts
    from: [marked]
    aggregate:
      key: [l_shipmode]
      compute:
      - {op: Sum, field: high, as: high_line_count}
      - {op: Sum, field: low, as: low_line_count}
  - name: answer
    from: [counts]
    sort:
      order: [{field: l_shipmode}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
