"""DAGJob's persistent command: answers each Arrow batch with what $FUNCTION makes of it."""

import os
import sys

function = FUNCTIONS[os.environ["FUNCTION"]]
writer = None
for batch in pa.ipc.open_stream(sys.stdin.buffer):
    answer = function(batch)
    writer = writer or pa.ipc.new_stream(sys.stdout.buffer, answer.schema)
    writer.write_batch(answer)
    sys.stdout.buffer.flush()
