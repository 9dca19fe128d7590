"""Copies Parquet files through another tool: python3 peers.py TOOL JOBS.

JOBS is a JSON list. Each job has a source, a target, and the options of the tool's writer.
"""

import json
import sys
from typing import TypedDict


class Job(TypedDict):
    source: str
    target: str
    options: str


def through_duckdb(jobs: list[Job]) -> None:
    import duckdb

    duckdb.execute("SET autoinstall_known_extensions = false")
    for job in jobs:
        duckdb.execute(f"COPY (FROM '{job['source']}') TO '{job['target']}' (FORMAT parquet, {job['options']})")


def through_pandas(jobs: list[Job]) -> None:
    import pandas

    for job in jobs:
        frame = pandas.read_parquet(job["source"], dtype_backend="pyarrow", page_checksum_verification=True)
        frame.to_parquet(job["target"], **json.loads(job["options"]))


def through_spark(jobs: list[Job]) -> None:
    from pyspark.sql import SparkSession

    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .getOrCreate()
    )
    for job in jobs:
        options: dict[str, str] = json.loads(job["options"])
        for name, value in options.items():
            spark.conf.set(name, value)
        spark.read.parquet(job["source"]).write.parquet(job["target"])
        for name in options:
            spark.conf.unset(name)


if __name__ == "__main__":
    {"duckdb": through_duckdb, "pandas": through_pandas, "spark": through_spark}[sys.argv[1]](json.loads(sys.argv[2]))
