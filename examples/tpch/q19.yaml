# TPC-H query 19: the revenue from three kinds of part that were flown and delivered in person.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q19
spec:
  params:
    IN: examples/data/tpch
    OUT: out/tpch/q19
  pools:
  - name: default
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: part, read: {path: $(IN)/part.parquet, format: Parquet}}

  - name: flown
    from: [lineitem]
    select:
      where: l_shipinstruct = 'DELIVER IN PERSON' and l_shipmode in ('AIR', 'AIR REG')
  - name: lines
    from: [flown, part]
    join:
      key: [l_partkey]
      rightKey: [p_partkey]
      where: >-
        p_brand = 'Brand#12' and p_size between 1 and 5 and l_quantity between 1 and 11
        and p_container in ('SM BOX', 'SM CASE', 'SM PACK', 'SM PKG')
        or p_brand = 'Brand#23' and p_size between 1 and 10 and l_quantity between 10 and 20
        and p_container in ('MED BAG', 'MED BOX', 'MED PACK', 'MED PKG')
        or p_brand = 'Brand#34' and p_size between 1 and 15 and l_quantity between 20 and 30
        and p_container in ('LG BOX', 'LG CASE', 'LG PACK', 'LG PKG')
  - name: sales
    from: [lines]
    select:
      fields: l_extendedprice * (1 - l_discount) as volume
  - name: answer
    from: [sales]
    aggregate:
      compute: [{op: Sum, field: volume, as: revenue}]
  - {name: out, from: [answer], save: {path: $(OUT), format: Parquet, overwrite: true}}
