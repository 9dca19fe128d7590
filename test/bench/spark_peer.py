"""Spark on CORES cores: prints its version, then answers each request on stdin with its seconds."""

import json
import os
import sys
import time

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# The JVM inherits stdout, so the answers get a descriptor of their own.
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

from pyspark.sql import DataFrame, SparkSession, functions as F

SALES = "id long, region string, product string, note string, amount long, day string"

cores = int(sys.argv[1])
spark = (
    SparkSession.builder.master(f"local[{cores}]")
    .config("spark.driver.memory", "6g")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.sql.shuffle.partitions", 4 * cores)
    .config("spark.sql.autoBroadcastJoinThreshold", "256m")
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


def run(query: str, input: str, right: str, output: str, tasks: int) -> None:
    if query == "tasks":
        # Through the JVM's own API, so that no task needs a Python worker.
        records = spark._jvm.java.util.Collections.nCopies(tasks, "x")
        assert spark.sparkContext._jsc.parallelize(records, tasks).count() == tasks
    elif query == "sort":
        spark.read.text(input).orderBy("value").write.mode("overwrite").text(output)
    else:
        frame(query, input, right).write.mode("overwrite").csv(output, sep="\t")


print(json.dumps(spark.version), file=answers)
for line in sys.stdin:
    start = time.perf_counter()
    run(**json.loads(line))
    print(time.perf_counter() - start, file=answers)
spark.stop()
