apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata: {name: saves}
spec:
  steps:
  - name: rows
    partitions: 2
    items:
    - '{"shop":"north","id":1,"price":1.5,"paid":true,"day":"2026-03-01","note":"a, \"b\""}'
    - '{"shop":"south","id":2,"price":4.25,"paid":false,"day":"2026-03-02","note":"é"}'
    - '{"shop":"north","id":3,"price":null,"paid":null,"day":null,"note":null}'
  - {name: text, from: [rows], save: {path: out/text, compression: Gzip}}
  - {name: csv, from: [rows], save: {path: out/csv, format: CSV}}
  - name: parquet
    from: [rows]
    save:
      path: out/parquet
      format: Parquet
      partitionBy: [shop]
      columns:
      - {name: shop, type: String}
      - {name: id, type: Int64}
      - {name: price, type: Double}
      - {name: paid, type: Boolean}
      - {name: day, type: Date}
      - {name: note, type: String}
