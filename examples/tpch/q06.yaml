# TPC-H query 6: what a year's middling discounts on small quantities cost.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q06
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q06
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}

  - name: discounts
    from: [lineitem]
    select:
      where: >-
        l_shipdate between date '1994-01-01' and date '1994-12-31'
        and l_discount between 0.05 and 0.07 and l_quantity < 24
      fields: l_extendedprice * l_discount as discount
  - name: answer
    from: [discounts]
    aggregate:
      compute: [{op: Sum, field: discount, as: revenue}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
