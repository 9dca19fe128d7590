# Drops repeated texts, then embeds the rest with a Python worker that starts once per slot,
# however many partitions there are. The "model" counts hashed words; load a real one in its place.
# Arrow carries the vectors to Parquet as lists of floats. Any IMAGE with Python and pyarrow will do.
apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: embed
spec:
  params:
    IN: examples/data/reviews.jsonl
    OUT: out/embed
    IMAGE: quay.io/jupyter/pyspark-notebook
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
      format: Arrow
      persistent: true
      batch: 32
      script: |
        #!/usr/bin/env python3
        import math
        import sys
        import zlib

        import pyarrow as pa

        DIMENSIONS = 8
        print("model loaded", file=sys.stderr)

        def embed(text: str) -> "list[float]":
            counts = [0] * DIMENSIONS
            for word in text.lower().split():
                counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
            length = math.hypot(*counts) or 1
            return [count / length for count in counts]

        for reviews in pa.ipc.open_stream(sys.stdin.buffer):
            vectors = [embed(text) for text in reviews["text"].to_pylist()]
            answer = reviews.append_column("vector", pa.array(vectors, pa.list_(pa.float32())))
            with pa.ipc.new_stream(sys.stdout.buffer, answer.schema) as out:
                out.write_batch(answer)
            sys.stdout.flush()
  - name: out
    from: [vectors]
    save:
      path: $(OUT)
      format: Parquet
      overwrite: true
