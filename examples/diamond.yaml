# A plain diamond: one step feeds two, which run side by side, and a fourth joins them up.
# It needs no volume, so it is the quickest way to try a cluster.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: diamond
spec:
  params:
    LIMIT: "100"
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    slots: 2
  steps:
  - name: numbers
    run:
      script: seq 1 "$LIMIT"
  - name: evens
    from: [numbers]
    run:
      script: awk '$1 % 2 == 0 { sum += $1 } END { print sum + 0 }'
  - name: odds
    from: [numbers]
    run:
      script: awk '$1 % 2 == 1 { sum += $1 } END { print sum + 0 }'
  # Nothing reads this step, so it is the action, and its stdout goes to its log.
  - name: report
    broadcast: [evens, odds]
    run:
      script: |
        cd "$DAGJOB_INPUTS"
        echo "evens add up to $(cat evens/records), odds to $(cat odds/records)"
