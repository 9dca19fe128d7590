# Joins two Parquet tables with DuckDB, one bucket of keys at a time, so that no task needs a whole table.
# Any IMAGE with Python and its duckdb package will do. docs/guide-duckdb.md walks through it.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: duckdb-join
spec:
  params:
    IN: examples/data/tpch
    OUT: out/duckdb-join
    BUCKETS: "4"
    IMAGE: python-with-duckdb
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: order-files
    list:
      path: $(IN)/orders*.parquet
  - name: item-files
    list:
      path: $(IN)/lineitem*.parquet
  - name: orders
    from: [order-files]
    run:
      files: true
      env: [{name: KEY, value: o_orderkey}]
      script: &split |
        #!/usr/bin/env python3
        import os

        import duckdb

        files, outputs, key = os.environ["DAGJOB_FILES"], os.environ["DAGJOB_OUTPUTS"], os.environ["KEY"]
        os.chdir(outputs)
        db = duckdb.connect(config={"threads": 1, "temp_directory": os.environ["TMPDIR"]})
        db.read_parquet(f"{files}/*.parquet").create_view("input")
        # Each partition names its files after itself, so that no two have one path.
        db.execute(f"""
            copy (select *, hash({key}::bigint) % {int(os.environ["BUCKETS"])} as bucket from input)
            to '.' (format parquet, partition_by bucket, filename_pattern 'from-{os.environ["DAGJOB_PARTITION"]}-')""")
  - name: items
    from: [item-files]
    run:
      files: true
      env: [{name: KEY, value: l_orderkey}]
      script: *split
  # One partition for each bucket, with the folders orders/bucket=N and items/bucket=N.
  - name: buckets
    from: [orders, items]
    groupFiles:
      key: '^bucket=(\d+)/'
  - name: join
    from: [buckets]
    run:
      files: true
      script: |
        #!/usr/bin/env python3
        import os

        import duckdb

        os.chdir(os.environ["DAGJOB_FILES"])
        # A bucket that one side lacks has no pairs.
        if os.path.isdir("orders") and os.path.isdir("items"):
            db = duckdb.connect(config={"threads": 1, "temp_directory": os.environ["TMPDIR"]})
            db.sql("""
                select o_orderkey, o_orderdate, count(*) as items, sum(l_extendedprice * (1 - l_discount)) as revenue
                from 'orders/*/*.parquet' join 'items/*/*.parquet' on l_orderkey = o_orderkey
                group by all order by o_orderkey
            """).write_parquet(f"{os.environ['DAGJOB_OUTPUTS']}/revenue-{os.environ['DAGJOB_KEY']}.parquet")
  - name: out
    from: [join]
    save:
      path: $(OUT)
      format: Files
      overwrite: true
