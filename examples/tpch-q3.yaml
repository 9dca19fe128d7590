# In the style of TPC-H Q3: the ten unshipped orders of a market segment with the most revenue.
# customer.tbl: customer|segment    orders.tbl: order|customer|date|priority
# lineitem.tbl: order|quantity|price|discount|tax|return flag|line status|ship date
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: tpch-q3
spec:
  params:
    IN: examples/data/tpch
    SEGMENT: BUILDING
    DATE: "1995-03-15"
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - {name: customer, read: {path: $(IN)/customer.tbl}}
  - {name: orders, read: {path: $(IN)/orders.tbl}}
  - {name: lineitem, read: {path: $(IN)/lineitem.tbl}}

  # customer
  - name: in-segment
    from: [customer]
    run:
      script: awk -F '|' '$2 == ENVIRON["SEGMENT"] { print $1 }'
  # order, customer, date, priority
  - name: placed
    from: [orders]
    run:
      script: awk -F '|' -v OFS='\t' '$3 < ENVIRON["DATE"] { print $1, $2, $3, $4 }'
  # order, revenue
  - name: unshipped
    from: [lineitem]
    run:
      script: awk -F '|' '$8 > ENVIRON["DATE"] { printf "%s\t%.4f\n", $1, $3 * (1 - $4) }'

  - name: wanted
    from: [placed, in-segment]
    join: {key: [2], rightKey: [1], type: Semi}
  # order, customer, date, priority, revenue
  - name: lines
    from: [wanted, unshipped]
    join: {key: [1]}
  # order, date, priority, revenue
  - name: revenue
    from: [lines]
    aggregate:
      key: [1, 3, 4]
      compute: [{op: Sum, field: 5}]
  - name: ranked
    from: [revenue]
    sort:
      order: [{field: 4, numeric: true, descending: true}, {field: 2}]
      limit: 10
  - name: top-orders
    from: [ranked]
    take: {}
