# Every setting of release 0.1.0. every-kind-v1.txt holds the fingerprints that this release gave it.
params: {DAY: monday}
store: {path: /data/store}
pools: [{name: main, image: busybox}]
steps:
- {name: lines, read: {path: /data/in/*.txt}, partitions: 3}
- {name: cells, read: {path: /data/in.csv, format: CSV, delimiter: ";", header: false, columns: [a, b]}}
- {name: files, list: {path: /data/in}}
- {name: words, items: [a, b]}
- {name: numbers, range: {start: 2, end: 9}}
- {name: seen, from: [files], run: {command: [cat, -n], env: [{name: A, value: b}]}, checkpoint: true}
- {name: model, from: [words, numbers], broadcast: [seen], run: {script: cat, persistent: true, batch: 4}}
- name: sums
  from: [lines]
  checkpoint: true
  aggregate: {key: [1], compute: [{op: Count}, {op: Sum, field: 2}, {op: Min, field: 2}, {op: Max, field: 3, numeric: false, as: last}]}
- {name: grouped, from: [model], group: {key: [1], order: [{field: 2, numeric: true, descending: true}]}}
- {name: top, from: [cells], sort: {order: [{field: a}], limit: 5}}
- {name: unique, from: [grouped], distinct: {key: [2]}}
- {name: joined, from: [sums, unique], join: {key: [1], rightKey: [2], type: Left}}
- {name: chunks, from: [joined], repartition: {records: 10}, checkpoint: true}
- {name: saved, from: [chunks], save: {path: /data/out, compression: Gzip, partitionBy: [1]}}
- {name: typed, from: [top], save: {path: /data/typed, format: Parquet, columns: [{name: a, type: Int64}]}}
- {name: total, from: [sums], after: [saved], count: {}}
- {name: shown, from: [seen], take: {limit: 3}}
