"""Ray Data on CORES cores: prints its version, then answers each request on stdin with its seconds."""

import json
import os
import sys
import time

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Ray's processes inherit stdout, so the answers get a descriptor of their own.
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

import ray

ray.init(num_cpus=int(sys.argv[1]), _node_ip_address="127.0.0.1", include_dashboard=False, log_to_driver=False)
ray.data.DataContext.get_current().enable_progress_bars = False

print(json.dumps(ray.__version__), file=answers)
for line in sys.stdin:
    request = json.loads(line)
    start = time.perf_counter()
    orders = ray.data.read_parquet(request["input"] + "/orders.parquet", columns=FUNCTION_COLUMNS)
    counted = orders.map_batches(FUNCTIONS[request["function"]], batch_format="pyarrow", batch_size=BATCH_ROWS, zero_copy_batch=True)
    counted.write_parquet(request["output"])
    print(time.perf_counter() - start, file=answers)
ray.shutdown()
