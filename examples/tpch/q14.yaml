# TPC-H query 14: the percentage of a month's revenue that came from promoted parts.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q14
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q14
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}

  - name: shipped
    from: [lineitem]
    select:
      where: l_shipdate between date '1995-09-01' and date '1995-09-30'
      fields: l_partkey, l_extendedprice * (1 - l_discount) as volume
  - {name: with-part, from: [shipped, part], join: {key: [l_partkey], rightKey: [p_partkey]}}
  - name: sales
    from: [with-part]
    select:
      fields: volume, case when p_type like 'PROMO%' then volume else 0 end as promoted
  - name: totals
    from: [sales]
    aggregate:
      compute:
      - {op: Sum, field: volume, as: revenue}
      - {op: Sum, field: promoted, as: promotions}
  - name: answer
    from: [totals]
    select:
      fields: 100 * promotions / revenue as promo_revenue
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
