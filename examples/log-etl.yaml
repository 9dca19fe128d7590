# Reads gzipped access logs, cuts each user's requests into sessions, saves those by day,
# and shows the most visited pages. A line is: 2026-03-01T09:30:00Z user-07 GET /docs 200
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: log-etl
spec:
  params:
    IN: examples/data/logs
    OUT: out/log-etl
    GAP_SECONDS: "1800"
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: logs
    read:
      path: $(IN)/*.log.gz

  # user, time, page. Two steps read it, so it is computed once and cached.
  - name: hits
    from: [logs]
    run:
      script: |
        awk -v OFS='\t' '
          NF != 5 || $2 !~ /^[a-z0-9-]+$/ { print "not a log line: " $0 > "/dev/stderr"; exit 1 }
          $5 == 200 { print $2, $1, $4 }'

  - name: by-user
    from: [hits]
    group:
      key: [1]
      order: [{field: 2}]
  - name: sessions
    from: [by-user]
    run:
      script: |
        awk -F '\t' '
          function seconds(time,   t, y, m, days) {
            split(time, t, /[-T:Z]/)
            y = t[1] - (t[2] + 0 < 3); m = (t[2] + 9) % 12
            days = 365 * y + int(y / 4) - int(y / 100) + int(y / 400) + int((153 * m + 2) / 5) + t[3]
            return ((days * 24 + t[4]) * 60 + t[5]) * 60 + t[6]
          }
          function emit() {
            if (pages) printf "{\"day\":\"%s\",\"user\":\"%s\",\"start\":\"%s\",\"pages\":%d}\n", substr(start, 1, 10), user, start, pages
          }
          { now = seconds($2) }
          $1 != user || now - last > ENVIRON["GAP_SECONDS"] + 0 { emit(); user = $1; start = $2; pages = 0 }
          { pages++; last = now }
          END { emit() }'
  - name: out
    from: [sessions]
    save:
      path: $(OUT)
      partitionBy: [day]
      overwrite: true

  - name: visits
    from: [hits]
    aggregate:
      key: [3]
      compute: [{op: Count}]
  - name: ranked
    from: [visits]
    sort:
      order: [{field: 2, numeric: true, descending: true}, {field: 1}]
      limit: 3
  - name: top-pages
    from: [ranked]
    take: {}
