# Decodes images in one pool, and classifies them in batches in another, whose "model" loads once per slot.
# Two inputs crash the model: 05.pgm is cut short, and 13.pgm is black. Both are set aside.
# IN and OUT may be s3:// URLs. docs/guide-inference.md explains the steps.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: inference
spec:
  params:
    IN: examples/data/images
    OUT: out/inference
    IMAGE: busybox:1.37
  pools:
  - name: cpu
    image: $(IMAGE)
    slots: 2
    env: &bucket
    - {name: AWS_ENDPOINT_URL, valueFrom: {secretKeyRef: {name: bucket, key: endpoint}}}
    - {name: AWS_REGION, value: us-east-1}
    - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: bucket, key: id}}}
    - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: bucket, key: secret}}}
  - name: model
    image: $(IMAGE)
    slots: 1
    max: 2
    env: *bucket
  steps:
  - name: images
    list:
      path: $(IN)/*.pgm
  - name: pixels
    from: [images]
    pool: cpu
    run:
      files: true
      persistent: true
      script: |
        while read -r name; do
          awk -v name="$name" 'NR > 3 { pixels = pixels " " $0 } END { print name pixels }' "$DAGJOB_FILES/$name"
        done
  - name: labels
    from: [pixels]
    pool: model
    retries: 1
    timeoutSeconds: 60
    tolerate: {inputs: 5}
    run:
      persistent: true
      batch: 8
      script: |
        echo "model loaded" >&2
        while read -r batch; do
          printf '%s\n' "$batch" | awk -F '"' '{
            for (i = 2; i < NF; i += 2) {
              if (split($i, p, " ") != 17) { print "wrong shape" > "/dev/stderr"; exit 1 }
              rows = (p[6] - p[2]) * (p[6] - p[2])
              columns = (p[3] - p[2]) * (p[3] - p[2])
              if (rows + columns == 0) { print "the score is NaN" > "/dev/stderr"; exit 134 }
              answer = answer sprintf(",{\"image\":\"%s\",\"stripes\":\"%s\"}", p[1], rows > columns ? "rows" : "columns")
            }
            print "[" substr(answer, 2) "]"
          }'
        done
  - name: out
    from: [labels]
    save:
      path: $(OUT)
      overwrite: true
  - name: crashed
    rejects: {step: labels}
  - name: bad
    from: [crashed]
    take: {}
