# Drops repeated texts, then embeds the rest with a Python worker that starts once per slot,
# however many partitions there are. The "model" counts hashed words; load a real one in its place.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: embed
spec:
  params:
    IN: examples/data/reviews.jsonl
    OUT: out/embed
    IMAGE: python:3.13-slim
  pools:
  - name: default
    image: $(IMAGE)
    mounts:
    - {claimName: data, mountPath: /data}
  steps:
  - name: reviews
    read:
      path: $(IN)
  - name: unique
    from: [reviews]
    distinct:
      key: [text]
    partitions: 4
  - name: vectors
    from: [unique]
    run:
      persistent: true
      batch: 32
      script: |
        #!/usr/bin/env python3
        import json
        import sys
        import zlib

        DIMENSIONS = 8
        print("model loaded", file=sys.stderr)

        def embed(text: str) -> "list[int]":
            vector = [0] * DIMENSIONS
            for word in text.lower().split():
                vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
            return vector

        # A line is a JSON array of records, and so is its answer.
        for line in sys.stdin:
            reviews = [json.loads(record) for record in json.loads(line)]
            answers = [json.dumps({**review, "vector": embed(review["text"])}) for review in reviews]
            print(json.dumps(answers), flush=True)
  - name: out
    from: [vectors]
    save:
      path: $(OUT)
      overwrite: true
