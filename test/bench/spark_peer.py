"""Spark on CORES cores: prints its version, then answers each request on stdin with its seconds."""

import functools
import json
import os
import sys
import time
from pathlib import Path

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# The JVM inherits stdout, so the answers get a descriptor of their own.
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

from pyspark.sql import DataFrame, SparkSession, functions as F

SALES = "id long, region string, product string, note string, amount long, day string"

# The joins of lines have one small side.
LINE_SETTINGS = {"autoBroadcastJoinThreshold": "256m", "adaptive.autoBroadcastJoinThreshold": "256m", "join.preferSortMergeJoin": "true"}
# Spark judges Parquet by its packed size, so that threshold would broadcast millions of line items. Instead it broadcasts
# a larger side only once it has measured it, and otherwise joins by hashing, which needs no sort.
TABLE_SETTINGS = {"autoBroadcastJoinThreshold": "24m", "adaptive.autoBroadcastJoinThreshold": "64m", "join.preferSortMergeJoin": "false"}

cores = int(sys.argv[1])
spark = (
    SparkSession.builder.master(f"local[{cores}]")
    .config("spark.driver.memory", "6g")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.sql.shuffle.partitions", 4 * cores)
    .config("spark.sql.execution.arrow.maxRecordsPerBatch", BATCH_ROWS)
    # On a local disk, a job that lists folders costs more than the listing.
    .config("spark.sql.sources.parallelPartitionDiscovery.threshold", 100_000)
    .config("spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "256m")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .getOrCreate()
)


def frame(query: str, input: str, right: str) -> DataFrame:
    match query:
        case "wordcount":
            words = spark.read.text(input).select(F.explode(F.split("value", " ")).alias("word"))
            return words.groupBy("word").count()
        case "join":
            orders = spark.read.csv(input, sep="\t", schema="user string, amount string, note string")
            return orders.join(spark.read.csv(right, sep="\t", schema="user string, name string"), "user")
        case "rollup":
            return spark.read.json(input, schema="user struct<id:string>, bytes long").groupBy("user.id").sum("bytes")
        case "csv":
            return spark.read.csv(input, header=True, schema=SALES).groupBy("region").sum("amount")
        case "parquet":
            return spark.read.parquet(input).groupBy("region").sum("amount")
        case "parquet-products":
            return spark.read.parquet(input).groupBy("product").sum("amount")
    raise ValueError(f"unknown query {query}")


@functools.cache
def table(path: Path, columns: str) -> DataFrame:
    """Lists a table's files and reads its schema once, as a catalogue would."""
    reader = spark.read.schema(columns.replace("VARCHAR", "STRING")) if columns else spark.read
    return reader.load(str(path), format=path.suffix[1:], header=True)


def run(query: str, input: str = "", output: str = "", right: str = "", tasks: int = 0, sql: str = "", columns: str = "", function: str = "") -> float:
    for name, value in (TABLE_SETTINGS if sql else LINE_SETTINGS).items():
        spark.conf.set("spark.sql." + name, value)
    if sql or function:
        for path in Path(input).iterdir():
            table(path, columns).createOrReplaceTempView(path.stem)
    start = time.perf_counter()
    if sql:
        spark.sql(sql).write.mode("overwrite").parquet(output)
    elif function:
        orders, apply = spark.table("orders").select(*FUNCTION_COLUMNS), FUNCTIONS[function]
        counted = orders.mapInArrow(lambda batches: map(apply, batches), orders.schema.toDDL() + ", words BIGINT")
        counted.write.mode("overwrite").parquet(output)
    elif query == "tasks":
        # Through the JVM's own API, so that no task needs a Python worker.
        records = spark._jvm.java.util.Collections.nCopies(tasks, "x")
        assert spark.sparkContext._jsc.parallelize(records, tasks).count() == tasks
    elif query == "sort":
        spark.read.text(input).orderBy("value").write.mode("overwrite").text(output)
    else:
        frame(query, input, right).write.mode("overwrite").csv(output, sep="\t")
    return time.perf_counter() - start


print(json.dumps(spark.version), file=answers)
for line in sys.stdin:
    print(run(**json.loads(line)), file=answers)
spark.stop()
