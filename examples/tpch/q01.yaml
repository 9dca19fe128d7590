# TPC-H query 1: what has been shipped and billed, by return flag and line status.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q01
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q01
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}

  - name: shipped
    from: [lineitem]
    select:
      where: l_shipdate <= date '1998-09-02'
      fields: >-
        l_returnflag, l_linestatus, l_quantity, l_extendedprice, l_discount,
        l_extendedprice * (1 - l_discount) as discounted,
        l_extendedprice * (1 - l_discount) * (1 + l_tax) as charge
  - name: totals
    from: [shipped]
    aggregate:
      key: [l_returnflag, l_linestatus]
      compute:
      - {op: Sum, field: l_quantity, as: sum_qty}
      - {op: Sum, field: l_extendedprice, as: sum_base_price}
      - {op: Sum, field: discounted, as: sum_disc_price}
      - {op: Sum, field: charge, as: sum_charge}
      - {op: Mean, field: l_quantity, as: avg_qty}
      - {op: Mean, field: l_extendedprice, as: avg_price}
      - {op: Mean, field: l_discount, as: avg_disc}
      - {op: Count, as: count_order}
  - name: answer
    from: [totals]
    sort:
      order: [{field: l_returnflag}, {field: l_linestatus}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
