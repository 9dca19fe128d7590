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


def two_pools(records: int, task_seconds: float, load_seconds: float, folder: str) -> None:
    """Gives each pool one worker. They only sleep, so they ask for little of the CPUs."""

    def decode(row: dict[str, int]) -> dict[str, int]:
        time.sleep(task_seconds)
        return {"id": row["id"] + 1}

    class Model:
        def __init__(self) -> None:
            time.sleep(load_seconds)

        def __call__(self, row: dict[str, int]) -> dict[str, int]:
            time.sleep(task_seconds)
            return {"id": 2 * row["id"]}

    numbers = ray.data.range(records, override_num_blocks=records)
    decoded = numbers.map(decode, compute=ray.data.TaskPoolStrategy(size=1), num_cpus=0.5)
    rows = decoded.map(Model, compute=ray.data.ActorPoolStrategy(size=1), num_cpus=0.25).take_all()
    os.makedirs(folder, exist_ok=True)
    with open(folder + "/part-0", "w") as part:
        part.writelines(f"{row['id']}\n" for row in rows)


print(json.dumps(ray.__version__), file=answers)
for line in sys.stdin:
    request = json.loads(line)
    start = time.perf_counter()
    if "taskSeconds" in request:
        two_pools(request["tasks"], request["taskSeconds"], request.get("loadSeconds", 0), request["output"])
    else:
        orders = ray.data.read_parquet(request["input"] + "/orders.parquet", columns=FUNCTION_COLUMNS)
        counted = orders.map_batches(FUNCTIONS[request["function"]], batch_format="pyarrow", batch_size=BATCH_ROWS, zero_copy_batch=True)
        counted.write_parquet(request["output"])
    print(time.perf_counter() - start, file=answers)
ray.shutdown()
