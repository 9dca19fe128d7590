# Fits y = slope * x once for each ridge penalty, picks the fit with the least error on held-out
# points, and passes its model file on to a step that predicts with it.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: sweep
spec:
  params:
    IN: examples/data/points.tsv
    OUT: out/sweep
    IMAGE: busybox:1.37
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: points
    read:
      path: $(IN)
  - name: penalties
    items: ["0", "1", "3", "10", "30", "100"]

  # One task for each penalty: it trains on the odd lines and tests on the even ones.
  # It prints error, penalty and partition, and leaves its model as a file.
  - name: train
    from: [penalties]
    broadcast: [points]
    run:
      script: |
        read -r penalty
        points=$DAGJOB_INPUTS/points/records
        awk -v penalty="$penalty" 'NR % 2 { xy += $1 * $2; xx += $1 * $1 }
          END { printf "%.6f\n", xy / (xx + penalty) }' "$points" > "$DAGJOB_OUTPUTS/model"
        error=$(awk -v slope="$(cat "$DAGJOB_OUTPUTS/model")" 'NR % 2 == 0 { sum += ($2 - slope * $1) * ($2 - slope * $1); n++ }
          END { printf "%.6f", sum / n }' "$points")
        printf '%s\t%s\t%s\n' "$error" "$penalty" "$DAGJOB_PARTITION"
  - name: best
    from: [train]
    sort:
      order: [{field: 1, numeric: true}]
      limit: 1
  - name: winner
    from: [best]
    take: {}

  - name: predict
    from: [points]
    broadcast: [best, train]
    run:
      script: |
        partition=$(cut -f 3 "$DAGJOB_INPUTS/best/records")
        slope=$(cat "$DAGJOB_INPUTS/train/files/$partition/model")
        awk -v slope="$slope" '{ printf "%s\t%.3f\n", $1, slope * $1 }'
  - name: out
    from: [predict]
    save:
      path: $(OUT)
      overwrite: true

  finally:
  - name: notify
    run:
      script: echo "$DAGJOB_NAME ended as $DAGJOB_PHASE"
